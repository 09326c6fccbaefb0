#include "device/cpu/dispatch.h"

#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace fovea::cpu {

extern const Kernels kPortableKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> levels{&kPortableKernels};
#ifdef __x86_64__
  // These built-ins also ask whether the operating system saves the wide registers.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return levels;
  }
  levels.push_back(&kAvx2Kernels);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    levels.push_back(&kAvx512Kernels);
  }
#endif
  return levels;
}

const Kernels& best_kernels() {
  const std::vector<const Kernels*> levels = supported_kernels();
  const char* variable = std::getenv("FOVEA_ISA");
  const std::string_view cap = variable != nullptr ? variable : "";
  if (!cap.empty() && cap != "portable" && cap != "avx2" && cap != "avx512") {
    fail("FOVEA_ISA is '{}'; it must be portable, avx2 or avx512", cap);
  }
  for (const Kernels* level : levels) {
    if (cap == level->name) return *level;
  }
  return *levels.back();
}

}  // namespace fovea::cpu
