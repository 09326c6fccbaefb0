// Only what every processor of the target architecture has.

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "device/cpu/kernels/plain_quads.h"
#include "device/cpu/kernels/table.h"

namespace fovea::cpu {
namespace {

using FourInts = std::int32_t __attribute__((vector_size(16)));
using FourFloats = float __attribute__((vector_size(16)));

struct Portable : PlainPairs<FourInts>, PlainQuads<Portable, FourInts, FourFloats> {
  using Ints = FourInts;
  using Floats = FourFloats;
  static constexpr int kRows = 2;
  static constexpr int kPanels = 1;
  static constexpr int kInt8Rows = 2;
  static constexpr Int8Sums kInt8Sums = Int8Sums::none;

#ifdef __SSE2__
  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    const __m128i products = _mm_madd_epi16(reinterpret_cast<__m128i>(a), reinterpret_cast<__m128i>(b));
    return reinterpret_cast<Ints>(_mm_add_epi32(reinterpret_cast<__m128i>(sum), products));
  }

  static Ints widen(const void* bytes) {
    const __m128i narrow = _mm_loadl_epi64(static_cast<const __m128i*>(bytes));
    return reinterpret_cast<Ints>(_mm_srai_epi16(_mm_unpacklo_epi8(narrow, narrow), 8));
  }

  static Ints hide(Ints value) {
    asm volatile("" : "+x"(value));
    return value;
  }
#endif
};

}  // namespace

extern constexpr Kernels kPortableKernels = make_kernels<Portable>("portable");

}  // namespace fovea::cpu
