#include "device/cpu/block_widening.h"

#include <cmath>

#include "base/error.h"
#include "device/cpu/block_layout.h"
#include "quant/codebook_blocks.h"

namespace fovea::cpu {
namespace {

/// A code stands for the level step * (code - centre), or is the nearest to that if the layout has a table.
struct Widening {
  DataType target;
  float step;
  float centre;
  /// The part of the centre that goes into the runs' minimums, where it is not rounded.
  int min_multiple = 1;
};

constexpr Widening widening_of(DataType type) {
  using enum DataType;
  switch (type) {
    case iq1_s:
      return {q2_k, 8, 0.875F, 7};
    case iq1_m:
      return {q5_k, 1, 16};
    case iq2_xxs:
    case iq2_xs:
    case iq2_s:
      return {iq2_s, 17.5F, 2.5F};
    case iq3_xxs:
      return {q6_k, 1, 32};
    case iq3_s:
      return {q4_k, 2, 7.5F};
    case mxfp4:
      return {q5_0, 1, 16};
    default:
      return {type, 1, 0};
  }
}

template <DataType kType>
void widen(const std::byte* block, BlockCodes& out) {
  constexpr Widening kWidening = widening_of(kType);
  BlockLevels in;
  unpack_levels(kType, block, in);

  // Rounds to the nearest code in 16-bit fixed point, which vectorises well.
  constexpr int kSlope = static_cast<int>(256 / kWidening.step);
  constexpr int kIntercept = static_cast<int>(256 * kWidening.centre) + 128 - BlockLevels::kZero * kSlope;
  for (int i = 0; i < info_of(kType).block_values; ++i)
    out.codes[i] = static_cast<std::uint16_t>(in.levels[i] * kSlope + kIntercept) >> 8;

  out.run_scales = in.run_scales;
  constexpr bool kHasTable = kWidening.target == DataType::iq2_s;
  constexpr float kZero = kHasTable ? kIq2Zero : kWidening.centre;
  out.scale = to_f16(kHasTable ? in.scale : in.scale * kWidening.step);
  out.min_scale = 0;
  out.offset = layout_of(kWidening.target).offset;
  if constexpr (layout_of(kWidening.target).has_mins) {
    out.min_scale = to_f16(from_f16(out.scale) * (kZero / kWidening.min_multiple));
    for (std::size_t run = 0; run < out.run_mins.size(); ++run)
      out.run_mins[run] = static_cast<std::int8_t>(in.run_scales[run] * kWidening.min_multiple);
  }
  if (!std::isfinite(from_f16(out.scale) + from_f16(out.min_scale)))
    fail("the weights are damaged: a block of {} has a scale that is far too large, or not a number",
         info_of(kType).name);
}

}  // namespace

DataType kernel_type(DataType stored) {
  return widening_of(stored).target;
}

void widen_block(DataType type, const std::byte* block, BlockCodes& out) {
  using enum DataType;
  switch (type) {
    case iq1_s:
      return widen<iq1_s>(block, out);
    case iq1_m:
      return widen<iq1_m>(block, out);
    case iq2_xxs:
      return widen<iq2_xxs>(block, out);
    case iq2_xs:
      return widen<iq2_xs>(block, out);
    case iq2_s:
      return widen<iq2_s>(block, out);
    case iq3_xxs:
      return widen<iq3_xxs>(block, out);
    case iq3_s:
      return widen<iq3_s>(block, out);
    case mxfp4:
      return widen<mxfp4>(block, out);
    default:
      return unpack_block(type, block, out);
  }
}

}  // namespace fovea::cpu
