#include "device/cpu/avx2/vectors.h"
#include "device/cpu/kernels/table.h"

static_assert(HWY_STATIC_TARGET == HWY_AVX2);

namespace fovea::cpu {
namespace {

// Assembly, because GCC reorders the intrinsics' additions until the accumulators no longer fit in registers.
struct Avx2 : Avx2Vectors {
  static constexpr int kRows = 6;
  static constexpr int kPanels = 1;

  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sum), "=&x"(products) : "x"(a), "x"(b));
    return sum;
  }

  // Both products before both sums keeps the multipliers' ports freer, and needs no other register.
  template <IntFormat kFormat>
  static void add_row(Ints (&sums)[2], Ints inputs, const Ints (&columns)[2]) {
    Ints left = sums[0];
    Ints right = sums[1];
    Ints products;
    if constexpr (kFormat == IntFormat::int8) {
      asm volatile("vpmaddubsw %4, %2, %3\n\tvpmaddubsw %5, %2, %2\n\tvpaddw %3, %0, %0\n\tvpaddw %2, %1, %1"
                   : "+x"(left), "+x"(right), "+&x"(inputs), "=&x"(products)
                   : "x"(columns[0]), "x"(columns[1]));
    } else {
      asm volatile("vpmaddwd %4, %2, %3\n\tvpmaddwd %5, %2, %2\n\tvpaddd %3, %0, %0\n\tvpaddd %2, %1, %1"
                   : "+x"(left), "+x"(right), "+&x"(inputs), "=&x"(products)
                   : "x"(columns[0]), "x"(columns[1]));
    }
    sums[0] = left;
    sums[1] = right;
  }

  static constexpr int kWinogradRows = 4;

  // Of the orders that these instructions allow, Zen 3 runs this one fastest. The slowest takes a fifth
  // longer.
  static void add_crossed_row(Ints (&sums)[2], const std::int16_t* pairs, const Ints (&first)[2],
                              const Ints (&second)[2]) {
    Ints left = sums[0];
    Ints right = sums[1];
    Ints a1 = hide(broadcast(pairs + 2));
    Ints a0 = hide(broadcast(pairs));
    Ints crossed0;
    Ints crossed1;
    asm volatile(
        "vpaddw %6, %3, %5\n\tvpaddw %7, %3, %3\n\tvpaddw %8, %2, %4\n\tvpaddw %9, %2, %2\n\t"
        "vpmaddwd %4, %5, %4\n\tvpmaddwd %2, %3, %2\n\tvpaddd %4, %0, %0\n\tvpaddd %2, %1, %1"
        : "+x"(left), "+x"(right), "+&x"(a0), "+&x"(a1), "=&x"(crossed0), "=&x"(crossed1)
        : "x"(first[0]), "x"(first[1]), "x"(second[0]), "x"(second[1]));
    sums[0] = left;
    sums[1] = right;
  }

  static constexpr Int8Sums kInt8Sums = Int8Sums::narrow;
  static constexpr int kInt8Offset = 128;
  static constexpr int kInt8Rows = 6;
  static constexpr bool kNarrowSums = true;

  static Ints quads(Ints codes, Ints inputs) {
    Ints sum;
    asm volatile("vpmaddubsw %2, %1, %0" : "=x"(sum) : "x"(codes), "x"(inputs));
    return sum;
  }

  static Ints add_quads(Ints sum, Ints codes, Ints inputs) {
    Ints products;
    asm volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                 : "+x"(sum), "=&x"(products)
                 : "x"(codes), "x"(inputs));
    return sum;
  }

  static void add_quads_row(Ints (&sums)[2], const Ints (&codes)[2], Ints inputs) {
    Ints left = sums[0];
    Ints right = sums[1];
    Ints products;
    asm volatile("vpmaddubsw %2, %4, %3\n\tvpmaddubsw %2, %5, %2\n\tvpaddw %3, %0, %0\n\tvpaddw %2, %1, %1"
                 : "+x"(left), "+x"(right), "+&x"(inputs), "=&x"(products)
                 : "x"(codes[0]), "x"(codes[1]));
    sums[0] = left;
    sums[1] = right;
  }

  static Ints magnitudes(Ints codes) { return ints(_mm256_abs_epi8(raw(codes))); }

  static Ints add_signed(Ints sum, Ints codes, Ints sizes, Ints inputs) {
    return add_pairs(sum, quads(sizes, ints(_mm256_sign_epi8(raw(inputs), raw(codes)))), Ints{} + 0x10001);
  }

  static Ints spread(Ints lanes) {
    constexpr Ints kLowestBytes = Ints{0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101;
    return ints(_mm256_srai_epi16(_mm256_shuffle_epi8(raw(lanes), raw(kLowestBytes)), 8));
  }

  static Ints scaled(Ints sum, Ints scales) { return ints(_mm256_madd_epi16(raw(sum), raw(scales))); }
};

}  // namespace

extern constexpr Kernels kAvx2Kernels = make_kernels<Avx2>("avx2");

/// Zen has more pipes that add than pipes that multiply, and decodes enough instructions to fill them.
extern constexpr Kernels kAvx2ZenKernels = with_winograd<Avx2>("avx2zen");

}  // namespace fovea::cpu
