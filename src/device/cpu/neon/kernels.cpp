// Any AArch64 processor. Quantised weights are multiplied in 16-bit lanes, eight at a time.

#include "device/cpu/kernels/table.h"
#include "device/cpu/neon/vectors.h"

namespace fovea::cpu {
namespace {

struct Neon : NeonVectors<Neon> {
  static constexpr Int8Sums kInt8Sums = Int8Sums::none;
  static constexpr int kInt8Rows = 2;
  static constexpr bool kNarrowSums = true;

  // A tile's rows share the widening of the codes, and its columns that of the inputs.
  static Ints add_quads(Ints sum, Ints codes, Ints inputs) {
    const uint16x8_t pairs = vreinterpretq_u16_s32(codes);
    const int16x8_t first = vmlaq_s16(as_shorts(sum), vreinterpretq_s16_u16(pairs & 0xFF), even(inputs));
    return vreinterpretq_s32_s16(vmlaq_s16(first, vreinterpretq_s16_u16(pairs >> 8), odd(inputs)));
  }

  static Ints magnitudes(Ints codes) { return codes; }

  /// An input is never -128, so two products fit in 16 bits.
  static Ints add_signed(Ints sum, Ints codes, Ints /*magnitudes*/, Ints inputs) {
    return vpadalq_s16(sum, vmlaq_s16(vmulq_s16(even(codes), even(inputs)), odd(codes), odd(inputs)));
  }

  static Ints spread(Ints lanes) { return lanes; }
  static Ints scaled(Ints sum, Ints lanes) { return vpaddlq_s16(as_shorts(sum)) * PlainQuads::spread(lanes); }

 private:
  static int16x8_t even(Ints bytes) { return vshrq_n_s16(vshlq_n_s16(as_shorts(bytes), 8), 8); }
  static int16x8_t odd(Ints bytes) { return vshrq_n_s16(as_shorts(bytes), 8); }
};

}  // namespace

extern constexpr Kernels kNeonKernels = make_kernels<Neon>("neon");

}  // namespace fovea::cpu
