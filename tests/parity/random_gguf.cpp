// Writes a GGUF pair with a folder's settings and shapes, for tools/full_size_checkpoint.py. It quantises
// a little noise for each matrix and repeats the blocks, which takes seconds instead of minutes.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "models/gguf/text_keys.h"
#include "models/gguf/writer.h"
#include "quant/block_encoding.h"
#include "tokenizer/gguf/conventions.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea {
namespace {

constexpr int kRunValues = 256;  // whole blocks of every type
constexpr int kRuns = 256;

TensorView repeated_noise(const Shape& shape, DataType type, unsigned seed) {
  const auto columns = static_cast<int>(shape.back());
  const auto rows = static_cast<int>(std::reduce(shape.begin(), shape.end() - 1, 1L, std::multiplies()));
  std::mt19937 generator(seed);
  std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(columns)));
  std::vector<float> noise(kRuns * kRunValues);
  for (float& value : noise) value = normal(generator);
  const std::size_t run_bytes = stored_bytes(type, kRunValues);
  std::vector<std::byte> runs(kRuns * run_bytes);
  encode_values(type, noise.data(), kRuns * kRunValues, runs.data());

  std::vector<std::byte> bytes;
  const std::size_t total = stored_bytes(type, columns) * rows;
  bytes.reserve(total + run_bytes);
  // In a random order, since equal rows would give equal logits.
  while (bytes.size() < total) {
    const std::byte* run = &runs[generator() % kRuns * run_bytes];
    bytes.insert(bytes.end(), run, run + run_bytes);
  }
  return TensorView::owning(std::move(bytes), type, rows, columns);
}

void write_file(gguf::PlannedFile planned, const std::filesystem::path& path) {
  unsigned seed = 0;
  for (gguf::OutputTensor& tensor : planned.tensors) {
    if (tensor.type == DataType::f32) continue;
    tensor.values = std::bind_front(repeated_noise, tensor.shape, tensor.type, ++seed);
  }
  StagedFile file(path);
  gguf::write(file, planned.metadata, planned.tensors, {});
  file.publish();
  fmt::print("{}\n", path.string());
}

/// llama.cpp's vocabulary files may lack the markers of images and reasoning.
GgufVocabulary with_markers(GgufVocabulary vocabulary, const Tokenizer& own) {
  while (vocabulary.tokens.back().starts_with("[PAD")) vocabulary.tokens.pop_back();  // to make room
  vocabulary.token_types.resize(vocabulary.tokens.size());
  for (const bpe::AddedToken& token : own.spec().added_tokens) {
    if (std::ranges::count(vocabulary.tokens, token.text) > 0) continue;
    vocabulary.tokens.push_back(token.text);
    vocabulary.token_types.push_back(
        static_cast<int>(token.is_control ? gguf::TokenType::control : gguf::TokenType::user_defined));
  }
  return vocabulary;
}

void write_pair(const std::filesystem::path& folder, const std::filesystem::path& out,
                std::string_view type_name, const std::string& vocabulary) {
  const std::string name = folder.filename();
  const auto plan = [&](gguf::FileType type, bool with_vocabulary) {
    Checkpoint checkpoint = Checkpoint::open_folder(folder, {});
    checkpoint.open_tensors();
    if (with_vocabulary) {
      checkpoint.vocabulary =
          with_markers(gguf::read_vocabulary(gguf::open(vocabulary).metadata), checkpoint.take_tokenizer());
    }
    return gguf::plan_pair(std::move(checkpoint), name, type);
  };
  const gguf::FileType type = gguf::FileType::parse(type_name, "the type");
  write_file(plan(type, !vocabulary.empty()).text, out / fmt::format("{}-{}.gguf", name, type.name));
  // As in most published pairs.
  if (const auto projector = plan(gguf::FileType::parse("f16", "the type"), false).projector)
    write_file(*projector, out / fmt::format("mmproj-{}-F16.gguf", name));
}

}  // namespace
}  // namespace fovea

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw fovea::Error("usage: random_gguf FOLDER OUT TYPE [VOCABULARY.gguf]");
  fovea::write_pair(argv[1], argv[2], argv[3], argc == 5 ? argv[4] : "");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
