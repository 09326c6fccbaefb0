// libFuzzer's entry points. It leaves flags with two dashes to the program:
//
//   --list            prints the targets' names
//   --target=NAME     chooses one
//   --seeds=FOLDER    after that, writes its corpus/ and dictionary there

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <span>

#include "fuzz/mutator.h"

namespace fovea::fuzz {
namespace {

/// Of processor time, since libFuzzer's own time-out also counts waiting on a busy machine.
constexpr std::clock_t kMostSeconds = 20;

const Target* chosen_target = nullptr;

const Mutator& mutator() {
  static const Mutator kMutator(*chosen_target);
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

int LLVMFuzzerInitialize(int* count, char*** arguments) {
  for (const std::string_view flag : std::span(*arguments, *count)) {
    for (const Campaign& campaign : kCampaigns) {
      if (flag == "--list") fmt::print("{}\n", campaign.target->name);
      if (flag == fmt::format("--target={}", campaign.target->name)) chosen_target = campaign.target;
    }
    const bool wants_seeds = flag.starts_with("--seeds=") && chosen_target != nullptr;
    if (wants_seeds) write_seeds(flag.substr(flag.find('=') + 1));
    if (wants_seeds || flag == "--list") std::exit(0);
  }
  if (chosen_target != nullptr) return 0;
  fmt::print(stderr, "give --target=NAME, with one of the names that --list prints\n");
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::clock_t start = std::clock();
  is_accepted(*chosen_target, {data, size});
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
