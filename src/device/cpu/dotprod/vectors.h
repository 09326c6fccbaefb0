#pragma once

// The int8 matmul on `sdot`, for which both sides are signed.

#include "device/cpu/neon/vectors.h"

namespace fovea::cpu {
namespace {

struct ByteSteps {
  static void load(const std::int8_t* from, PanelLine& columns) {
#pragma GCC unroll 4
    for (int j = 0; j < kPanelVectors; ++j) columns[j] = vreinterpretq_s32_s8(vld1q_s8(from + 16 * j));
  }

  template <int kLane>
  [[gnu::always_inline]] static void add(PanelLine& sums, int32x4_t row, const PanelLine& columns) {
#pragma GCC unroll 4
    for (int j = 0; j < kPanelVectors; ++j)
      sums[j] = vdotq_laneq_s32(sums[j], as_bytes(columns[j]), as_bytes(row), kLane);
  }
};

template <typename Isa>
struct DotVectors : NeonVectors<Isa> {
  static constexpr int kInt8Rows = 3;  // their sums and their totals all stay in registers

  using NeonVectors<Isa>::add_steps;

  template <int kTileRows>
  [[gnu::always_inline]] static void add_steps(PanelLine (&sums)[kTileRows], const std::int8_t* a,
                                               const std::int8_t* b, int depth) {
    add_by_lane<ByteSteps>(sums, a, b, depth);
  }

  static int32x4_t add_int8(int32x4_t sum, int32x4_t a, int32x4_t b) {
    return vdotq_s32(sum, as_bytes(a), as_bytes(b));
  }

  // Assembly, because the intrinsics take a second instruction to fill the other lanes.
  static int32x4_t first_lane(const std::int8_t* inputs) {
    int32x4_t lanes;
    asm("ldr %s0, %1" : "=w"(lanes) : "m"(*reinterpret_cast<const std::int8_t(*)[4]>(inputs)));
    return lanes;
  }
};

}  // namespace
}  // namespace fovea::cpu
