#pragma once

#include "device/cpu/kernels/activations.h"
#include "device/cpu/kernels/delta_rule.h"
#include "device/cpu/kernels/hadamard.h"
#include "device/cpu/kernels/matmul.h"
#include "device/cpu/kernels/quant_matmul.h"
#include "device/cpu/kernels/rounding.h"
#include "device/cpu/kernels/rows.h"
#include "device/cpu/kernels/softmax.h"

namespace fovea::cpu {
namespace {

template <typename Isa>
constexpr Kernels make_kernels(const char* name) {
  return {.name = name,
          .matmul = MatmulKernel<Isa>::run,
          .quantize = quantize,
          .hadamard = HadamardKernel<Isa>::run,
          .int8_sums = Isa::kInt8Sums,
          .quantize_int8_inputs = quantize_int8_inputs<Isa>,
          .quantize_int8_weights = quantize_int8_weights<Isa>,
          .quant_matmul = QuantMatmulKernel<Isa>::run,
          .quantize_int8_block = quantize_int8_block<Isa>,
          .epilogue = epilogue,
          .norm = norm,
          .softmax = softmax,
          .soft_cap = soft_cap,
          .convolve = convolve,
          .delta_rule = delta_rule,
          .log_sum_exp = log_sum_exp,
          .blend = blend,
          .multiply_in_registers = MatmulKernel<Isa>::multiply_in_registers,
          .sum = sum};
}

template <typename Isa>
constexpr Kernels with_winograd(const char* name) {
  Kernels kernels = make_kernels<Isa>(name);
  kernels.winograd = MatmulKernel<Isa>::winograd();
  return kernels;
}

}  // namespace
}  // namespace fovea::cpu
