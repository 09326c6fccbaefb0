#include "device/cpu/kernels/table.h"

static_assert(HWY_STATIC_TARGET == HWY_AVX2);

namespace fovea::cpu {
namespace {

// Assembly, because GCC reorders the intrinsics' additions until the accumulators no longer fit in registers.
struct Avx2 {
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  static constexpr int kRows = 6;
  static constexpr int kPanels = 1;

  // The float broadcast is a plain load; on AMD the integer one also takes an arithmetic port.
  static Ints broadcast(const std::int16_t* pair) {
    Ints both;
    asm("vbroadcastss %1, %0" : "=x"(both) : "m"(*reinterpret_cast<const std::int16_t(*)[2]>(pair)));
    return both;
  }

  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sum), "=&x"(products) : "x"(a), "x"(b));
    return sum;
  }

  // Both products before both sums keeps the multipliers' ports freer, and needs no other register.
  static void add_row(Ints (&sums)[2], Ints pair, const Ints (&columns)[2]) {
    Ints left = sums[0];
    Ints right = sums[1];
    Ints products;
    asm volatile("vpmaddwd %4, %2, %3\n\tvpmaddwd %5, %2, %2\n\tvpaddd %3, %0, %0\n\tvpaddd %2, %1, %1"
                 : "+x"(left), "+x"(right), "+&x"(pair), "=&x"(products)
                 : "x"(columns[0]), "x"(columns[1]));
    sums[0] = left;
    sums[1] = right;
  }

  static Ints hide(Ints value) {
    asm volatile("" : "+x"(value));
    return value;
  }
};

}  // namespace

extern constexpr Kernels kAvx2Kernels = make_kernels<Avx2>("avx2");

}  // namespace fovea::cpu
