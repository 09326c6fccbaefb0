// AVX2 with the two 256-bit VNNI instructions, as on Alder Lake and later.

#include "device/cpu/avx2/vectors.h"
#include "device/cpu/kernels/plain_quads.h"
#include "device/cpu/kernels/table.h"

static_assert(HWY_STATIC_TARGET == HWY_AVX2);

namespace fovea::cpu {

extern const Kernels kAvx2Kernels;

namespace {

struct AvxVnni : Avx2Vectors, PlainQuads<AvxVnni, Avx2Vectors::Ints, Avx2Vectors::Floats> {
  using Avx2Vectors::halves;
  using Avx2Vectors::levels;
  static constexpr int kRows = 6;
  static constexpr int kPanels = 1;
  static constexpr int kInt8Rows = 6;

  // Without {vex}, the assembler picks the encoding that needs AVX-512.
  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    asm volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
  }

  static Ints add_quads(Ints sum, Ints codes, Ints inputs) {
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(codes), "x"(inputs));
    return sum;
  }
};

/// One row has only two sums, and VNNI makes each wait for its last multiplication. AVX2 gives the same bits.
void matmul_with_vnni(const MatmulArgs& p) {
  if (p.rows == 1 && p.format != IntFormat::int8) return kAvx2Kernels.matmul(p);
  MatmulKernel<AvxVnni>::run(p);
}

}  // namespace

extern constexpr Kernels kAvxVnniKernels = [] {
  Kernels kernels = make_kernels<AvxVnni>("avxvnni");
  kernels.matmul = matmul_with_vnni;
  return kernels;
}();

}  // namespace fovea::cpu
