#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace fovea {

/// A row-major float matrix, with a row for each token: embeddings, hidden states or logits.
struct Rows {
  int width = 0;
  std::vector<float> values;

  int count() const { return width > 0 ? static_cast<int>(values.size() / width) : 0; }
  std::span<const float> row(int index) const {
    return std::span(values).subspan(static_cast<std::size_t>(index) * width, width);
  }
};

enum class Pooling : std::uint8_t { none, mean, first, last };

/// A token's RoPE position. Text models use `t` alone.
struct Position {
  float t = 0;
  float y = 0;
  float x = 0;

  bool operator==(const Position&) const = default;
};

/// The inclusive range of tokens that a token attends to, indexed from the start of its sequence.
struct Visible {
  int first = 0;
  int last = 0;

  bool operator==(const Visible&) const = default;
};

/// One token's position and attention range.
struct RowLayout {
  Position position;
  Visible visible;

  bool operator==(const RowLayout&) const = default;
};

/// The LoRA and LongRoPE settings of a whole sequence. A model that lacks one ignores it.
struct Variant {
  bool adapter = false;               ///< the checkpoint's own LoRA adapter is on
  bool long_rope = false;             ///< LongRoPE's long factors are used
  std::vector<float> adapter_scales;  ///< as in Prompt

  bool operator==(const Variant&) const = default;
};

}  // namespace fovea
