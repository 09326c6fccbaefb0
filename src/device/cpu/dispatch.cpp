#include "device/cpu/dispatch.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace fovea::cpu {

extern const Kernels kPortableKernels, kAvx2Kernels, kAvx2ZenKernels, kAvxVnniKernels, kAvx512Kernels,
    kAvx512ZenKernels, kNeonKernels, kDotprodKernels, kI8mmKernels;

namespace {

/// Of every architecture, so that one setting serves a mixed fleet.
constexpr std::string_view kLevelNames[] = {"portable",  "avx2", "avx2zen", "avxvnni", "avx512",
                                            "avx512zen", "neon", "dotprod", "i8mm"};

struct IsaLevel {
  const Kernels* kernels;
  bool is_supported;
};

#if defined(__x86_64__)

/// From CPUID, because older compilers' built-ins do not know it.
bool has_avx_vnni() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0 || eax < 1) return false;  // the last subleaf
  __cpuid_count(7, 1, eax, ebx, ecx, edx);
  return (eax & 1U << 4) != 0;
}

std::vector<IsaLevel> all_levels() {
  // These built-ins also ask whether the operating system saves the wide registers.
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512vnni");
  return {{&kPortableKernels, true},
          {&kAvx2Kernels, avx2},
          {&kAvx2ZenKernels, avx2 && __builtin_cpu_is("amd")},
          {&kAvxVnniKernels, avx2 && has_avx_vnni()},
          {&kAvx512Kernels, avx2 && avx512},
          {&kAvx512ZenKernels, avx2 && avx512 && __builtin_cpu_is("amd")}};
}

#elif defined(__aarch64__)

struct ArmFeatures {
  bool dotprod = false;
  bool i8mm = false;
};

ArmFeatures arm_features() {
#if defined(__linux__)
  return {(getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0, (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0};
#elif defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    std::size_t size = sizeof(value);
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  return {has("hw.optional.arm.FEAT_DotProd"), has("hw.optional.arm.FEAT_I8MM")};
#else
  return {};
#endif
}

std::vector<IsaLevel> all_levels() {
  const ArmFeatures has = arm_features();
  return {{&kPortableKernels, true},
          {&kNeonKernels, true},
          {&kDotprodKernels, has.dotprod},
          {&kI8mmKernels, has.dotprod && has.i8mm}};
}

#else

std::vector<IsaLevel> all_levels() {
  return {{&kPortableKernels, true}};
}

#endif

std::vector<const Kernels*> supported_up_to(std::string_view cap) {
  std::vector<const Kernels*> supported;
  for (const IsaLevel& level : all_levels()) {
    if (level.is_supported) supported.push_back(level.kernels);
    if (cap == level.kernels->name) break;
  }
  return supported;
}

}  // namespace

std::vector<const Kernels*> supported_kernels() {
  return supported_up_to("");
}

const Kernels& best_kernels() {
  const char* variable = std::getenv("FOVEA_ISA");
  const std::string_view cap = variable != nullptr ? variable : "";
  if (!cap.empty() && std::ranges::count(kLevelNames, cap) == 0) {
    fail("FOVEA_ISA is '{}'; it must be one of {}", cap, fmt::join(kLevelNames, ", "));
  }
  return *supported_up_to(cap).back();
}

}  // namespace fovea::cpu
