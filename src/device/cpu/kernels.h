#pragma once

// The micro-kernels of one instruction set. They allocate nothing, start no threads, and give a row the same
// bits whatever other rows come with it. Their terms:
//   depth   a matmul's inner dimension, K
//   panel   16 columns of the right side, packed together
//   step    the depth that a 32-bit lane multiplies at once: 2 in int16, 4 in int8
//   block   256 values of the depth that share a scale; a run is 32 of them
//   tile    the part of the output that stays in registers, or that one task computes
//   starts  compensation terms, from which the accumulators start

#include <array>
#include <cstddef>
#include <cstdint>

#include "device/activation.h"
#include "device/cpu/block_layout.h"

namespace fovea::cpu {

/// The number types of a matmul's activations (the left side) and weights (the right side).
enum class IntFormat : std::uint8_t {
  int16,       ///< int16 times int16
  int16_int8,  ///< int16 times int8
  int8,        ///< int8 times int8, from Kernels::quantize_int8_inputs and quantize_int8_weights
};

/// The depth of one step.
constexpr int step_of(IntFormat format) {
  return format == IntFormat::int8 ? 4 : 2;
}
constexpr int left_size(IntFormat format) {
  return format == IntFormat::int8 ? 1 : 2;
}
constexpr int right_size(IntFormat format) {
  return format == IntFormat::int16 ? 2 : 1;
}

/// The right side of a matmul is stored in panels of this many columns.
/// Element (k, column) of a panel is at panel_index(k, column): the values of a step lie side by side.
constexpr int kPanelColumns = 16;

constexpr int panel_index(int k, int column, int step = 2) {
  return ((k / step) * kPanelColumns + column) * step + k % step;
}

/// The most values that share a scale.
constexpr int kQuantBlock = 256;

/// The depth of a matmul is a multiple of this. The left side is padded with zeros.
constexpr int kDepthStep = 8;

/// The depth of an int8 matmul is a multiple of this, which is as many terms as a 16-bit sum can hold.
constexpr int kInt8Chunk = 64;

/// How an instruction set accumulates int8 matmuls.
enum class Int8Sums : std::uint8_t {
  none,    ///< int8 is no faster than int16
  narrow,  ///< in 16 bits, which leaves both sides about two thirds of their range
  wide,
};

/// Accumulators start from precomputed corrections, called starts. Each column and block has this many.
constexpr int starts_of(Int8Sums sums) {
  return sums == Int8Sums::narrow ? kQuantBlock / kInt8Chunk : 1;
}

/// Memory that has a place for each row and panel of a matmul, and that its caller needs next. The matmul
/// fetches it as it goes, so that the cache misses overlap the arithmetic.
struct PrefetchRegion {
  const std::byte* first = nullptr;
  std::ptrdiff_t row_stride = 0;
  int panel_bytes = 0;
};
using PrefetchRegions = std::array<PrefetchRegion, 2>;

/// c[r][j] (+)= a_scales[r] * b_scales[j] * sum over k of a[r][k] * b[k][j], with the sum exact in int32.
struct MatmulArgs {
  const void* a = nullptr;  ///< rows are kQuantBlock values apart
  const float* a_scales = nullptr;
  const void* b = nullptr;
  std::ptrdiff_t panel_stride = 0;  ///< in values
  const float* b_scales = nullptr;
  float* c = nullptr;
  std::ptrdiff_t c_stride = 0;
  int rows = 0;
  int panels = 0;
  int depth = 0;
  bool accumulate = false;
  IntFormat format = IntFormat::int16;
  const std::int32_t* b_starts = nullptr;  ///< for int8, and with a_starts: [panel][start][column]
  const std::int32_t* a_starts = nullptr;  ///< optional, for int16: allows Winograd's form
  bool is_b_cached = false;                ///< otherwise, what follows each panel is fetched ahead
  const PrefetchRegions* ahead = nullptr;
};

/// c[r][j] (+)= row r of `a` times the weights of output j, which are consecutive panels as block_layout.h
/// has them.
struct QuantMatmulArgs {
  DataType type = DataType::q8_0;
  const Int8Block* a = nullptr;  ///< a block of every row, then the next
  std::ptrdiff_t a_stride = 0;
  const std::byte* b = nullptr;
  std::ptrdiff_t panel_stride = 0;  ///< in bytes
  float* c = nullptr;
  std::ptrdiff_t c_stride = 0;
  int rows = 0;
  int panels = 0;
  int depth = 0;
  bool accumulate = false;
  const PrefetchRegions* ahead = nullptr;
};

/// Rows of at most kQuantBlock values. Kernels::quantize also takes a single row of up to 512.
struct FloatRows {
  const float* first = nullptr;
  int count = 0;  ///< in each
  int rows = 1;
  std::ptrdiff_t stride = 0;
};

/// Values are scaled until their L2 norm or their largest magnitude meets its limit.
struct QuantLimits {
  float norm;
  float peak;
  /// If set, the peak for a row in which one value is most of the norm. Such a row is stored
  /// negated, with a negative scale.
  float outlier_peak = 0;
};

/// Rounding adds at most sqrt(512) / 2 to a norm, and 46012^2 < 2^31: by Cauchy-Schwarz no sum overflows.
/// Winograd's form adds a value of each side in 16 bits.
constexpr QuantLimits kOperandLimits{46000, 16383};
/// Beside an outlier, a layer's other inputs need the last bit. Tiles with such a row take the plain form.
constexpr QuantLimits kInputLimits{46000, 16383, 32767};

/// A column of 256 values has a norm of at most 16 * 4095, and 28608 * 65520 < 2^31. Also, 28600 + 4095 <
/// 2^15.
constexpr QuantLimits kValueLimits{1e9F, 4095};
constexpr float kProbabilityNorm = 28600;

constexpr QuantLimits kInt8Limits{1e9F, 127};

/// Off a power of two, so that the rows of a tile fall in different cache sets.
constexpr int kSumStride = kQuantBlock + 16;

/// out = clamp(activation(clamp(sums + bias)) * factors) + residual. The three operands are optional; `out`
/// may be any input.
struct Epilogue {
  const float* sums = nullptr;
  const float* bias = nullptr;
  Activation activation = Activation::none;
  const float* factors = nullptr;
  const float* residual = nullptr;
  float* out = nullptr;
  int count = 0;
  int rows = 1;  ///< those of `sums` and `factors` are kSumStride apart, and all share the bias
  std::ptrdiff_t out_stride = kSumStride;
  std::ptrdiff_t residual_stride = 0;
  Bounds sum_bounds;
  Bounds product_bounds;
};

struct RowNorm {
  const float* in = nullptr;
  const float* weight = nullptr;  ///< optional
  const float* bias = nullptr;    ///< optional
  float* out = nullptr;
  int count = 0;
  float epsilon = 0;
  bool subtract_mean = false;
};

/// One row of a softmax. With p[i] = 2^(scores[i] - max) for i in [first, end) and 0 elsewhere,
/// weights[i] * scale is p[i] * value_scales[i]. An empty range leaves a sum and a scale of 0.
struct SoftmaxRow {
  int first = 0;
  int end = 0;
  float max = 0;  ///< the highest score, rounded up to a whole number
  float sum = 0;  ///< of p
  float scale = 0;
};

/// Each row has kQuantBlock scores and weights.
struct Softmax {
  float* scores = nullptr;  ///< overwritten; rows are kSumStride apart
  const float* value_scales = nullptr;
  std::int16_t* weights = nullptr;
  SoftmaxRow* rows = nullptr;
  int row_count = 0;
};

/// One token's step of the gated delta rule, for one value head.
struct DeltaToken {
  const float* q;
  const float* k;
  const float* v;
  float* out;
  float decay;
  float beta;
};

/// Takes one head's state through some tokens. The state's order is the kernel's own.
struct DeltaRule {
  const float* before = nullptr;  ///< null stands for zeros
  float* after = nullptr;
  const DeltaToken* tokens = nullptr;
  int count = 0;
  int key_size = 0;
  int value_size = 0;
};

/// What an int16 matmul needs to use Winograd's inner product (kernels/winograd.h). Empty where that does not
/// pay.
struct Winograd {
  int tile_rows = 0;
  bool suits_attention = false;  ///< where both sides' starts are summed for each use
  /// MatmulArgs::a_starts, for rows that are kQuantBlock values apart.
  void (*start_rows)(const std::int16_t* a, int rows, int depth, std::int32_t* starts) = nullptr;
  /// MatmulArgs::b_starts.
  void (*start_columns)(const std::int16_t* b, std::ptrdiff_t panel_stride, int panels, int depth,
                        std::int32_t* starts) = nullptr;

  explicit operator bool() const { return tile_rows > 0; }
};

struct Kernels {
  const char* name;

  void (*matmul)(const MatmulArgs&);
  Winograd winograd;

  /// Rounds rows to integers, which it writes kQuantBlock values apart, and gives the scale that restores
  /// each row.
  void (*quantize)(const FloatRows& in, QuantLimits limits, std::int16_t* out, float* scales);

  /// Multiplies `count` values, at most kQuantBlock, by an orthonormal Hadamard matrix that depends only on
  /// `count`. That spreads outliers, and leaves a matmul as it is if both sides have it. `out` may be `in`.
  void (*hadamard)(const float* in, int count, float* out);

  Int8Sums int8_sums;
  /// As quantize, for multiples of kInt8Chunk and IntFormat::int8. A column's starts are kPanelColumns apart.
  void (*quantize_int8_inputs)(const FloatRows& in, std::byte* out, float* scales);
  float (*quantize_int8_weights)(const float* in, int count, std::int16_t* out, std::int32_t* starts);

  void (*quant_matmul)(const QuantMatmulArgs&);
  /// `count` is a multiple of 32, and each `span` of values, 32 or 256, shares a scale.
  void (*quantize_int8_block)(const float* in, int count, int span, Int8Block& out);

  void (*epilogue)(const Epilogue&);
  void (*norm)(const RowNorm&);
  void (*softmax)(const Softmax&);
  void (*soft_cap)(const float* in, int count, float cap, float* out);
  /// out = SiLU(sum over taps of inputs[tap] * weights[tap]), where the weights' rows are `count` apart.
  void (*convolve)(const float* const* inputs, const float* weights, int taps, int count, float* out);
  void (*delta_rule)(const DeltaRule&);
  double (*log_sum_exp)(const float* in, int count);

  /// total = total * total_weight + part * part_weight
  void (*blend)(float* total, float total_weight, const float* part, float part_weight, int count);

  /// For measuring a machine. The first multiplies in registers and returns how many multiply-adds it did;
  /// the second adds up `count` values, a multiple of kQuantBlock.
  double (*multiply_in_registers)(IntFormat format, int repeats);
  float (*sum)(const float* in, std::size_t count);
};

}  // namespace fovea::cpu
