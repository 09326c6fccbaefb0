#pragma once

// How quantised weights lie in memory. They keep their file's codes and scales, rearranged so that a vector
// lane serves one output.
//
// A panel of 16 outputs is a run of records, each for 256 inputs (the K types) or 32 (the others). A record
// is a header of scales and then its codes. Both are made of lines of 64 bytes, four for each output. A step
// is four inputs, a run is 32, and a line holds the low bits, or else the high bits, of as many steps as fit
// in a byte.

#include "quant/blocks.h"

namespace fovea::cpu {

constexpr int kLineBytes = 64;
constexpr int kStepInputs = 4;
constexpr int kRunInputs = 32;
constexpr int kRunSteps = kRunInputs / kStepInputs;

/// The unsigned byte that each code stands for, where the levels are not evenly spaced.
using LevelTable = std::array<std::uint8_t, 16>;

inline constexpr LevelTable kIq4Table = [] {
  LevelTable table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<std::uint8_t>(kIq4Levels[i] + 128);
  return table;
}();

constexpr int kIq2Zero = 64;
inline constexpr LevelTable kIq2Table{kIq2Zero - 43, kIq2Zero - 25, kIq2Zero - 8,
                                      kIq2Zero + 8,  kIq2Zero + 25, kIq2Zero + 43};

struct BlockLayout {
  enum class Scales : std::uint8_t {
    bytes,   ///< one for every `steps`, and as many minimums; then an F16 factor for the scales and one for
             ///< those
    halves,  ///< one F16 scale, and a minimum
    floats,
  };

  Scales scales;
  int low_bits;
  int high_bits;
  int steps;  ///< whose products fit in 16 bits
  bool has_mins;
  int offset = 0;  ///< that is taken off each code, if there are no minimums
  const LevelTable* levels = nullptr;
  bool has_large_codes = false;  ///< only one step's products fit in 16 bits, whatever `steps` says

  bool operator==(const BlockLayout&) const = default;

  constexpr bool is_k() const { return scales == Scales::bytes; }
  constexpr bool has_full_bytes() const { return offset == 128; }
  constexpr int inputs() const { return is_k() ? 256 : kRunInputs; }

  /// The minimums take as many, right after the scales.
  constexpr int scale_bytes() const {
    return is_k() ? 16 * 256 / (steps * kStepInputs) : scales == Scales::halves ? kLineBytes / 2 : kLineBytes;
  }
  constexpr int factors_at() const { return scale_bytes() * (has_mins ? 2 : 1); }
  constexpr int header_bytes() const { return factors_at() + (is_k() ? kLineBytes : 0); }
  constexpr int run_bytes() const { return (low_bits + high_bits) * kLineBytes; }
  constexpr int record_bytes() const { return header_bytes() + inputs() / kRunInputs * run_bytes(); }
  constexpr std::size_t panel_bytes(int depth) const {
    return static_cast<std::size_t>(depth / inputs()) * record_bytes();
  }

  /// A byte for each code and a float for each small scale: what is worth making once for many rows.
  constexpr BlockLayout expanded() const {
    return {is_k() ? scales : Scales::floats, 8, 0, steps, has_mins, offset, nullptr, has_large_codes};
  }
};

/// `type` is one that kernel_type gives.
constexpr BlockLayout layout_of(DataType type) {
  using enum BlockLayout::Scales;
  switch (type) {
    case DataType::q2_k:
      return {bytes, 2, 0, 4, true};
    case DataType::q3_k:
      return {bytes, 2, 1, 4, true};
    case DataType::q4_k:
      return {bytes, 4, 0, 8, true};
    case DataType::q5_k:
      return {bytes, 4, 1, 4, true};
    case DataType::q6_k:
      return {bytes, 4, 2, 4, false, 32};
    case DataType::q4_0:
      return {halves, 4, 0, 8, false, 8};
    case DataType::q4_1:
      return {halves, 4, 0, 8, true};
    case DataType::q5_0:
      return {halves, 4, 1, 4, false, 16};
    case DataType::q5_1:
      return {halves, 4, 1, 4, true};
    case DataType::iq4_nl:
    case DataType::iq4_xs:
      return {floats, 4, 0, 8, false, 128, &kIq4Table};
    case DataType::iq2_s:
      return {bytes, 2, 1, 4, true, 0, &kIq2Table, true};
    default:
      return {halves, 8, 0, 8, false, 128};
  }
}

/// Up to 256 of a token's activations as int8. The K types read them with one scale, and the others with one
/// for each run.
struct alignas(64) Int8Block {
  std::int8_t values[256];
  float scales[8];
  std::int16_t run_sums[8];
  alignas(64) std::int16_t half_run_sums[16];
  float scaled_run_sums[8];
  /// With one scale: for each half run, minus 32 times its sum, in the form in which the instruction set
  /// starts a sum. With one for each run: minus 128 times each run's sum.
  std::int32_t centres[16];
};

}  // namespace fovea::cpu
