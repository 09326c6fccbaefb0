#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "fovea/fovea.h"
#include "support/tiny_kinds.h"

namespace fovea::test {

inline Model load_tiny(const std::string& kind, const ModelOptions& options = {}) {
  return Model::load(std::string(FOVEA_TINY_MODELS) + "/" + kind, options);
}

/// Products, keys and values in 8 bits.
inline ModelOptions in_eight_bits() {
  return {.precision = Precision::fast, .cache_bits = {8, 8}};
}

/// No two tiles of it are alike.
inline Image picture(int seed, Size size = {90, 60}) {
  RgbImage image{size};
  for (int i = 0; i < 3 * size.width * size.height; ++i) {
    image.pixels.push_back(static_cast<std::uint8_t>(i * 7 + i / 97 * (i % 89) + seed * 31));
  }
  return Image::from_pixels(std::move(image));
}

inline Prompt ask(std::vector<Part> parts) {
  return {.messages = {{"user", std::move(parts)}}};
}

/// Makes the model write `text`, control tokens included.
inline Completion dictate(Model& model, const std::string& text, GenerationOptions options = {}) {
  const std::vector<TokenId> tokens = model.tokenize(text, true);
  options.max_tokens = static_cast<int>(tokens.size());
  options.choose_token = [&tokens, next = 0](auto) mutable { return tokens[next++]; };
  return model.generate(ask({"Hello"}), options);
}

/// An answer, with the logits behind each of its tokens.
struct Trace {
  Completion completion;
  std::vector<std::vector<float>> logits;
  int tiles_encoded = 0;
};

/// Forces a fixed answer.
inline Trace trace(Model& model, const Prompt& prompt, GenerationOptions options) {
  Trace result;
  options.ignore_stop_tokens = true;
  options.choose_token = [&](std::span<const float> logits) {
    result.logits.emplace_back(logits.begin(), logits.end());
    return 70 + static_cast<TokenId>(result.logits.size());
  };
  options.on_progress = [&](const Progress& progress) {
    if (progress.stage == Progress::Stage::encoding_tiles) result.tiles_encoded = progress.done;
  };
  result.completion = model.generate(prompt, options);
  return result;
}

inline Trace trace(Model& model, const Prompt& prompt, int tokens = 4, bool use_cache = true) {
  return trace(model, prompt, {.max_tokens = tokens, .use_cache = use_cache});
}

}  // namespace fovea::test
