#include "device/cpu/kernels/table.h"

static_assert(HWY_STATIC_TARGET == HWY_AVX3 || HWY_STATIC_TARGET == HWY_AVX3_DL);

namespace fovea::cpu {
namespace {

using SixteenInts = std::int32_t __attribute__((vector_size(64)));

struct Avx512 : PlainPairs<SixteenInts> {
  using Ints = SixteenInts;
  using Floats = float __attribute__((vector_size(64)));
  static constexpr int kRows = 6;
  static constexpr int kPanels = 4;

  // Assembly, because GCC 12 copies the accumulator before and after every use of the intrinsic.
  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }

  static Ints hide(Ints value) {
    asm volatile("" : "+v"(value));
    return value;
  }
};

}  // namespace

extern constexpr Kernels kAvx512Kernels = make_kernels<Avx512>("avx512");

}  // namespace fovea::cpu
