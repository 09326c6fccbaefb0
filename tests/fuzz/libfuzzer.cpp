// libFuzzer's entry points, for the target that FOVEA_FUZZ_TARGET names.

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "fuzz/mutator.h"

namespace fovea::fuzz {
namespace {

/// Of processor time, since libFuzzer's own time-out also counts waiting on a busy machine.
constexpr std::clock_t kMostSeconds = 20;

const Mutator& mutator() {
  static const Mutator kMutator(FOVEA_FUZZ_TARGET);
  return kMutator;
}

void write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / "corpus");
  for (int count = 0; const std::string& seed : mutator().seeds())
    std::ofstream(folder / "corpus" / fmt::format("seed-{}", ++count), std::ios::binary) << seed;
  std::ofstream dictionary(folder / "dictionary");
  for (const std::string& word : mutator().words()) {
    dictionary << '"';
    for (const unsigned char byte : word) dictionary << fmt::format("\\x{:02x}", byte);
    dictionary << "\"\n";
  }
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

/// libFuzzer leaves flags with two dashes to the program: --seeds=FOLDER writes corpus/ and dictionary there.
int LLVMFuzzerInitialize(int* count, char*** arguments) {
  constexpr std::string_view kFlag = "--seeds=";
  if (*count == 2 && std::string_view((*arguments)[1]).starts_with(kFlag)) {
    write_seeds((*arguments)[1] + kFlag.size());
    std::exit(0);
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::clock_t start = std::clock();
  is_accepted(FOVEA_FUZZ_TARGET, {data, size});
  require(std::clock() - start < kMostSeconds * CLOCKS_PER_SEC, "an input takes only a few seconds");
  return 0;
}

/// libFuzzer's own changes seldom leave JSON valid.
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most, unsigned seed) {
  Random random(seed);
  std::optional<std::string> changed;
  if (random() % 5 != 0) changed = mutator().change_json({data, size}, random);
  if (!changed && random() % 8 == 0) changed = mutator().change_bytes({data, size}, random);
  if (!changed || changed->empty() || changed->size() > most) return LLVMFuzzerMutate(data, size, most);
  return changed->copy(data, most);
}
}

}  // namespace fovea::fuzz
