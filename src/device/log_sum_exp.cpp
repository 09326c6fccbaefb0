#include "device/log_sum_exp.h"

#include "device/cpu/dispatch.h"

namespace fovea {

double log_sum_exp(std::span<const float> values) {
  static const cpu::Kernels& kernels = cpu::best_kernels();
  return kernels.log_sum_exp(values.data(), static_cast<int>(values.size()));
}

}  // namespace fovea
