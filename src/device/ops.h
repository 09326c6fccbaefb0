#pragma once

// The arguments of Device's operations.

#include <array>
#include <cstdint>
#include <span>

#include "device/activation.h"
#include "device/lora_scales.h"
#include "device/tensor.h"
#include "fovea/types/rows.h"

namespace fovea {

/// How much rounding a matrix tolerates, on a device that trades precision for speed.
enum class Tolerance : std::uint8_t {
  none,  ///< patch embeddings and projectors, which are little work
  low,   ///< decoders
  high,  ///< a vision tower's layers
};

/// y = x * weight^T + bias, changed by the weight's deltas with the row's scales from LinearOptions.
struct Linear {
  Matrix weight;
  Tensor bias;           ///< optional
  Bounds input_bounds;   ///< applied after LinearOptions::input_norm
  Bounds output_bounds;  ///< applied before the residual is added

  /// Without adapters, the multiply-adds for each row.
  double elements() const { return weight.elements(); }
};

struct Norm;

/// What a linear layer or an MLP does besides its matmul. Every part is optional.
struct LinearOptions {
  Tensor residual;
  LoraScales lora_scales;  ///< if empty, those of a LoraScope
  const Norm* input_norm = nullptr;
  bool is_rms_normalised_next = false;  ///< so a device may leave a positive factor on each row of the result
};

/// y = down(activation(up(x))), or with a gate, y = down(activation(gate(x)) * up(x))
struct Mlp {
  Linear gate;  ///< optional
  Linear up;
  Linear down;
  Activation activation = Activation::none;
  bool exceeds_f16 = false;  ///< its hidden layer may, so a device that rounds to F16 must rescale it

  double elements() const { return gate.elements() + up.elements() + down.elements(); }
};

struct Norm {
  enum class Kind : std::uint8_t { rms, layer };

  Kind kind = Kind::rms;
  float epsilon = 0;
  Tensor weight;  ///< optional
  Tensor bias;    ///< optional
  int group = 0;  ///< if set, each run of this many columns is normalised on its own
};

/// The experts of a mixture: gated MLPs of one size, without biases.
struct Experts {
  Mlp stacked;  ///< each matrix has the outputs of expert 0, then those of expert 1, and so on
  int count = 0;
  int active = 0;  ///< for each token
  Tensor scales;   ///< optional: a factor for each expert's output

  /// Both are multiples of 16.
  int hidden_width() const { return stacked.up.weight.outputs / count; }
  int width() const { return stacked.up.weight.inputs; }
};

/// Gated DeltaNet, a linear attention. A token's queries, keys and values go through a causal convolution,
/// SiLU and their norms. Each value head then updates its state S, of [key size, value size]:
///   S = decay * S;  S += k * (beta * (v - S^T k))^T;  output = norm(S^T q) * SiLU(z)
/// where beta = sigmoid(b) and decay = exp(decay_rate * softplus(a + decay_bias)).
struct GatedDelta {
  int key_heads = 0;
  int value_heads = 0;  ///< a multiple of key_heads
  int key_size = 0;
  int value_size = 0;  ///< a multiple of 16
  /// Value head j uses key head j % key_heads, as in GGUF files, and not j / (value_heads / key_heads).
  bool tiles_key_heads = false;

  Tensor convolution;  ///< [taps, channels()]; the last tap meets the current token
  Norm query_norm;     ///< this and the other two are for each head
  Norm key_norm;
  Norm output_norm;
  Tensor decay_rate;  ///< [1, value_heads]
  Tensor decay_bias;

  int channels() const { return 2 * key_heads * key_size + value_heads * value_size; }
  /// A state is one row of this many floats, in an order that only its device knows.
  int state_size(int taps) const { return value_heads * key_size * value_size + (taps - 1) * channels(); }
};

/// Consecutive rows of a batch that belong to one sequence of a recurrent layer.
struct RecurrentSpan {
  Tensor state;  ///< before its first row; absent at the start of a sequence
  /// The row counts after which the state is wanted. They ascend, and the last is all its rows.
  std::vector<int> stops;
  std::vector<Tensor> states;  ///< the operation fills in one for each stop
  bool is_prepared = false;    ///< `states` are from Device::prepare_gated_delta, and stay
};

/// A pixel p becomes (p / 255 - mean) / deviation, at column (channel * side + y) * side + x of its patch's
/// row.
struct Patching {
  int side = 0;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};
};

/// Which of a token's positions each pair of channels follows, on a device that works out RoPE's angles.
struct RopeForm {
  enum Layout : int {
    one_axis,
    in_sections,  ///< the first sections[0] pairs follow position 0, the next sections[1] position 1, and so
                  ///< on
    interleaved,  ///< pair i follows position i % 3 while i / 3 < sections[i % 3], and position 3 from there
                  ///< on
  };

  Layout layout = one_axis;
  std::array<int, 4> sections{};
  float magnitude = 1;  ///< scales the rotated channels

  int axes() const { return layout == one_axis ? 1 : 4; }
  bool operator==(const RopeForm&) const = default;
};

/// A pair's angle is a whole position over the pair's divisor.
struct RopeAxes {
  RopeForm form;
  std::vector<float> divisors;
  std::vector<int> positions;  ///< position 0 of every token, then position 1, and so on
};

/// RoPE rotates channel i of each head with channel i + pairs. Channels from 2 * pairs on pass through.
/// With several tables, the result has a head for each, and consecutive ones may come from the same input
/// head.
struct RopeTables {
  Tensor cos;  ///< [rows, tables * pairs]
  Tensor sin;
  int tables = 1;

  // From Device::upload_rope, in place of the tables.
  Tensor positions;
  Tensor divisors;
  RopeForm form;

  Tensor query_scales;  ///< optional: [rows, 1], by which attention multiplies the rotated queries

  explicit operator bool() const { return cos || positions; }
  int pairs() const { return positions ? divisors.columns : cos.columns / tables; }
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
