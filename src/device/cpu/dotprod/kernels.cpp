#include "device/cpu/dotprod/vectors.h"
#include "device/cpu/kernels/table.h"

namespace fovea::cpu {
namespace {

struct DotProduct : DotVectors<DotProduct> {
  /// Codes under 128 read the same as signed bytes. The others come to add_signed.
  static Ints add_quads(Ints sum, Ints codes, Ints inputs) {
    return vdotq_laneq_s32(sum, as_bytes(codes), as_bytes(inputs), 0);
  }

  static Ints magnitudes(Ints codes) { return codes; }
  static Ints add_signed(Ints sum, Ints codes, Ints /*magnitudes*/, Ints inputs) {
    return add_quads(sum, codes, inputs);
  }
};

}  // namespace

extern constexpr Kernels kDotprodKernels = make_kernels<DotProduct>("dotprod");

}  // namespace fovea::cpu
