#pragma once

// The micro-kernels of one instruction set. They allocate nothing, start no threads, and give a row the same
// bits whatever other rows come with it.

#include <cstddef>
#include <cstdint>

#include "device/activation.h"
#include "device/cpu/block_layout.h"

namespace fovea::cpu {

/// The right side of a product is stored in panels of this many columns.
/// Element (k, column) of a panel is at panel_index(k, column): pairs of k lie side by side.
constexpr int kPanelColumns = 16;

constexpr int panel_index(int k, int column) {
  return ((k / 2) * kPanelColumns + column) * 2 + k % 2;
}

/// The most values that share a scale.
constexpr int kBlock = 256;

/// The depth of a product is a multiple of this. The left side is padded with zeros.
constexpr int kDepthStep = 8;

/// c[r][j] (+)= a_scales[r] * b_scales[j] * sum over k of a[r][k] * b[k][j], with the sum exact in int32.
struct Product {
  const std::int16_t* a = nullptr;  ///< rows are kBlock apart
  const float* a_scales = nullptr;
  const std::int16_t* b = nullptr;
  std::ptrdiff_t panel_stride = 0;
  const float* b_scales = nullptr;
  float* c = nullptr;
  std::ptrdiff_t c_stride = 0;
  int rows = 0;
  int panels = 0;
  int depth = 0;
  bool accumulate = false;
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

  void (*block_product)(const BlockProduct&);
  /// `count` is whole runs, and each `span` of values shares a scale.
  void (*quantize_bytes)(const float* in, int count, int span, ByteBlock& out);

  void (*epilogue)(const Epilogue&);
  void (*norm)(const RowNorm&);
  SoftmaxResult (*softmax)(const Softmax&);

  /// total = total * total_weight + part * part_weight
  void (*blend)(float* total, float total_weight, const float* part, float part_weight, int count);

  /// For measuring a machine. The first multiplies in registers and returns how many multiply-adds it did;
  /// the second adds up `count` values, a multiple of kBlock.
  double (*multiply_in_registers)(int repeats);
  float (*sum)(const float* in, std::size_t count);
};

}  // namespace fovea::cpu
