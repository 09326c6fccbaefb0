#include <immintrin.h>

#include "base/blocks.h"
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

  static constexpr int kByteRows = 6;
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

  static Ints magnitudes(Ints codes) { return ints(_mm256_abs_epi8(raw(codes))); }

  static Ints add_signed(Ints sum, Ints codes, Ints sizes, Ints inputs) {
    return add_pairs(sum, quads(sizes, ints(_mm256_sign_epi8(raw(inputs), raw(codes)))), Ints{} + 0x10001);
  }

  static Ints spread(Ints lanes) {
    constexpr Ints kLowestBytes = Ints{0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101;
    return ints(_mm256_srai_epi16(_mm256_shuffle_epi8(raw(lanes), raw(kLowestBytes)), 8));
  }

  static Ints scaled(Ints sum, Ints scales) { return ints(_mm256_madd_epi16(raw(sum), raw(scales))); }

  static Ints levels(Ints codes) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&kIq4Levels)));
    return ints(_mm256_shuffle_epi8(_mm256_xor_si256(table, _mm256_set1_epi8(-128)), raw(codes)));
  }

  static Floats halves(const std::byte* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  static __m256i raw(Ints value) { return reinterpret_cast<__m256i>(value); }
  static Ints ints(__m256i value) { return reinterpret_cast<Ints>(value); }

  static Ints hide(Ints value) {
    asm volatile("" : "+x"(value));
    return value;
  }
};

}  // namespace

extern constexpr Kernels kAvx2Kernels = make_kernels<Avx2>("avx2");

}  // namespace fovea::cpu
