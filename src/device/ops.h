#pragma once

// The arguments of Device's operations.

#include <array>
#include <cstdint>
#include <span>

#include "device/activation.h"
#include "device/tensor.h"
#include "fovea/types/rows.h"

namespace fovea {

/// How much rounding a matrix tolerates, on a device that trades precision for speed.
enum class Tolerance : std::uint8_t {
  none,  ///< patch embeddings and projectors, which are little work
  low,   ///< decoders
  high,  ///< a vision tower's layers
};

/// A low-rank addition to a matrix (LoRA).
struct Lora {
  Matrix down;
  Matrix up;
};

/// y = x * weight^T + bias + s * x * adapter.down^T * adapter.up^T, with the row's s from LinearOptions.
struct Linear {
  Matrix weight;
  Tensor bias;   ///< optional
  Lora adapter;  ///< optional

  /// Weights in use, and so multiply-adds for each row.
  double elements(bool adapted = false) const {
    return weight.elements() + (adapted ? adapter.down.elements() + adapter.up.elements() : 0);
  }
  double bytes(bool adapted) const {
    return weight.bytes + (adapted ? adapter.down.bytes + adapter.up.bytes : 0);
  }
};

struct Norm;

/// What a linear layer or an MLP does besides its matmul. Every part is optional.
struct LinearOptions {
  Tensor residual;
  std::span<const float> lora_scales;  ///< one for each row; 0 leaves the adapters off
  const Norm* input_norm = nullptr;
};

/// y = down(activation(up(x))), or with a gate, y = down(activation(gate(x)) * up(x))
struct Mlp {
  Linear gate;  ///< optional
  Linear up;
  Linear down;
  Activation activation = Activation::none;

  double elements(bool adapted = false) const {
    return gate.elements(adapted) + up.elements(adapted) + down.elements(adapted);
  }
};

struct Norm {
  enum class Kind : std::uint8_t { rms, layer };

  Kind kind = Kind::rms;
  float epsilon = 0;
  Tensor weight;  ///< optional
  Tensor bias;    ///< optional
  int group = 0;  ///< if set, each run of this many columns is normalised on its own
};

/// A pixel p becomes (p / 255 - mean) / deviation, at column (channel * side + y) * side + x of its patch's
/// row.
struct Patching {
  int side = 0;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};
};

/// RoPE rotates channel i of each head with channel i + pairs. Channels from 2 * pairs on pass through.
/// With several tables, the result has a head for each, and consecutive ones may come from the same input
/// head.
struct RopeTables {
  Tensor cos;  ///< [rows, tables * pairs]
  Tensor sin;
  int tables = 1;

  int pairs() const { return cos.columns / tables; }
};

struct RowRef {
  int source = 0;
  int row = 0;
};

/// Consecutive rows that all attend to the first `keys` of them, and to nothing else.
struct AttentionSpan {
  int rows = 0;
  int keys = 0;
};

/// Consecutive rows of a batch that go to slots first_slot, first_slot + 1, ... of one sequence.
struct CacheWrite {
  std::span<const int> blocks;  ///< slot s lies in block blocks[s / kKvBlockSize]
  int first_slot = 0;
  int rows = 0;
};

/// Consecutive query rows of one sequence, each with the slots that it sees.
struct CacheRead {
  std::span<const int> blocks;
  std::span<const Visible> visible;
};

}  // namespace fovea
