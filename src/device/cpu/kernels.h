#pragma once

// The micro-kernels of one instruction set. They allocate nothing, start no threads, and give a row the same
// bits whatever other rows come with it.

#include <cstddef>
#include <cstdint>

#include "device/activation.h"
#include "device/cpu/block_layout.h"

namespace fovea::cpu {

/// What the two sides of a product are made of.
enum class Format : std::uint8_t {
  shorts,   ///< int16 times int16
  widened,  ///< int16 times int8
  bytes,    ///< as Kernels::round_byte_inputs and round_byte_weights make them
};

/// The values of the depth that a 32-bit lane multiplies at once.
constexpr int step_of(Format format) {
  return format == Format::bytes ? 4 : 2;
}
constexpr int left_size(Format format) {
  return format == Format::bytes ? 1 : 2;
}
constexpr int right_size(Format format) {
  return format == Format::shorts ? 2 : 1;
}

/// The right side of a product is stored in panels of this many columns.
/// Element (k, column) of a panel is at panel_index(k, column): the values of a step lie side by side.
constexpr int kPanelColumns = 16;

constexpr int panel_index(int k, int column, int step = 2) {
  return ((k / step) * kPanelColumns + column) * step + k % step;
}

/// The most values that share a scale.
constexpr int kBlock = 256;

/// The depth of a product is a multiple of this. The left side is padded with zeros.
constexpr int kDepthStep = 8;

/// The depth of a product of bytes is a multiple of this, which is how many a narrow sum takes.
constexpr int kStretch = 64;

/// How an instruction set adds up products of bytes.
enum class ByteSums : std::uint8_t {
  none,    ///< no faster than those of int16
  narrow,  ///< in 16 bits, which leaves both sides about two thirds of their range
  wide,
};

/// For each column and block: the numbers from which its sums start.
constexpr int starts_of(ByteSums sums) {
  return sums == ByteSums::narrow ? kBlock / kStretch : 1;
}

/// c[r][j] (+)= a_scales[r] * b_scales[j] * sum over k of a[r][k] * b[k][j], with the sum exact in int32.
struct Product {
  const void* a = nullptr;  ///< rows are kBlock values apart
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
  Format format = Format::shorts;
  const std::int32_t* b_starts = nullptr;  ///< for bytes: [panel][start][column]
};

/// c[r][j] (+)= row r of `a` times the weights of output j, which are consecutive panels as block_layout.h
/// has them.
struct BlockProduct {
  DataType type = DataType::q8_0;
  const ByteBlock* a = nullptr;  ///< a block of every row, then the next
  std::ptrdiff_t a_stride = 0;
  const std::byte* b = nullptr;
  float* c = nullptr;
  std::ptrdiff_t c_stride = 0;
  int rows = 0;
  int panels = 0;
  int depth = 0;
  bool accumulate = false;
};

/// Values are scaled until their L2 norm or their largest magnitude meets its limit.
struct Limits {
  float norm;
  float peak;
};

/// Rounding adds at most sqrt(256) / 2 to a norm, and 46008^2 < 2^31: by Cauchy-Schwarz no sum overflows.
constexpr Limits kOperandLimits{46000, 32767};

/// A column of 256 values has a norm of at most 16 * 4095, and 32008 * 65520 < 2^31.
constexpr Limits kValueLimits{1e9F, 4095};
constexpr float kProbabilityNorm = 32000;

constexpr Limits kByteLimits{1e9F, 127};

/// out = activation(sums + bias) * factors + residual. The three operands are optional; `out` may be any
/// input.
struct Epilogue {
  const float* sums = nullptr;
  const float* bias = nullptr;
  Activation activation = Activation::none;
  const float* factors = nullptr;
  const float* residual = nullptr;
  float* out = nullptr;
  int count = 0;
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

/// With p[i] = 2^(scores[i] - max) for i in [first, end) and 0 elsewhere,
/// weights[i] * scale is p[i] * value_scales[i]. All three arrays hold kBlock values.
struct Softmax {
  float* scores = nullptr;  ///< overwritten
  const float* value_scales = nullptr;
  std::int16_t* weights = nullptr;
  int first = 0;
  int end = 0;
};

struct SoftmaxResult {
  float max;
  float sum;  ///< of p
  float scale;
};

struct Kernels {
  const char* name;

  void (*product)(const Product&);

  /// Rounds `count` values, at most kBlock, to integers, and returns the scale that restores them.
  float (*quantize)(const float* in, int count, Limits limits, std::int16_t* out);

  /// Multiplies `count` values, at most kBlock, by an orthonormal matrix that depends only on `count`. That
  /// spreads outliers, and leaves a product as it is if both sides have it. `out` may be `in`.
  void (*rotate)(const float* in, int count, float* out);

  /// As quantize, for whole stretches and Format::bytes. A column's starts are kPanelColumns apart.
  ByteSums byte_sums;
  float (*round_byte_inputs)(const float* in, int count, std::byte* out);
  float (*round_byte_weights)(const float* in, int count, std::int16_t* out, std::int32_t* starts);

  void (*block_product)(const BlockProduct&);
  /// `count` is whole runs, and each `span` of values shares a scale.
  void (*quantize_bytes)(const float* in, int count, int span, ByteBlock& out);

  void (*epilogue)(const Epilogue&);
  void (*norm)(const RowNorm&);
  SoftmaxResult (*softmax)(const Softmax&);
  double (*log_sum_exp)(const float* in, int count);

  /// total = total * total_weight + part * part_weight
  void (*blend)(float* total, float total_weight, const float* part, float part_weight, int count);

  /// For measuring a machine. The first multiplies in registers and returns how many multiply-adds it did;
  /// the second adds up `count` values, a multiple of kBlock.
  double (*multiply_in_registers)(Format format, int repeats);
  float (*sum)(const float* in, std::size_t count);
};

}  // namespace fovea::cpu
