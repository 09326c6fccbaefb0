#include <immintrin.h>

#include "device/cpu/kernels/plain_quads.h"
#include "device/cpu/kernels/table.h"

static_assert(HWY_STATIC_TARGET == HWY_AVX3 || HWY_STATIC_TARGET == HWY_AVX3_DL);

namespace fovea::cpu {
namespace {

using SixteenInts = std::int32_t __attribute__((vector_size(64)));
using SixteenFloats = float __attribute__((vector_size(64)));

struct Avx512 : PlainPairs<SixteenInts>, PlainQuads<Avx512, SixteenInts, SixteenFloats> {
  using Ints = SixteenInts;
  using Floats = SixteenFloats;
  static constexpr int kRows = 6;
  static constexpr int kPanels = 4;
  static constexpr int kWinogradRows = 5;
  static constexpr int kInt8Rows = 6;
  static constexpr int kInt8Panels = 2;

  // Assembly, because GCC 12 copies the accumulator before and after every use of the intrinsic.
  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    asm volatile("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }

  static Ints add_crossed(Ints sum, Ints a0, Ints a1, Ints b0, Ints b1) {
    Ints left;
    Ints right;
    asm volatile("vpaddw %6, %3, %1\n\tvpaddw %5, %4, %2\n\tvpdpwssd %1, %2, %0"
                 : "+v"(sum), "=&v"(left), "=&v"(right)
                 : "v"(a0), "v"(a1), "v"(b0), "v"(b1));
    return sum;
  }

  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

  static Ints add_quads(Ints sum, Ints codes, Ints inputs) {
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(codes), "v"(inputs));
    return sum;
  }

  static Ints widen(const void* bytes) {
    return reinterpret_cast<Ints>(
        _mm512_cvtepi8_epi16(_mm256_loadu_si256(static_cast<const __m256i*>(bytes))));
  }

  // The masked forms, because GCC 12 warns of the others' undefined operand.
  static Ints levels(Ints codes, const LevelTable& table) {
    const __m512i entries =
        _mm512_maskz_broadcast_i32x4(0xFFFF, _mm_loadu_si128(reinterpret_cast<const __m128i*>(&table)));
    return reinterpret_cast<Ints>(_mm512_shuffle_epi8(entries, reinterpret_cast<__m512i>(codes)));
  }

  static Floats halves(const std::byte* from) {
    return _mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }

  static Ints hide(Ints value) {
    asm volatile("" : "+v"(value));
    return value;
  }
};

}  // namespace

extern constexpr Kernels kAvx512Kernels = make_kernels<Avx512>("avx512");

/// Zen has four pipes that add and two that multiply. Intel's cores do both on the same two.
extern constexpr Kernels kAvx512ZenKernels = with_winograd<Avx512>("avx512zen");

}  // namespace fovea::cpu
