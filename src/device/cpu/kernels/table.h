#pragma once

#include "device/cpu/kernels/activations.h"
#include "device/cpu/kernels/product.h"
#include "device/cpu/kernels/rows.h"

namespace fovea::cpu {
namespace {

template <typename Isa>
constexpr Kernels make_kernels(const char* name) {
  return {.name = name,
          .product = ProductKernel<Isa>::run,
          .quantize = quantize,
          .epilogue = epilogue,
          .norm = norm,
          .softmax = softmax,
          .blend = blend,
          .multiply_in_registers = ProductKernel<Isa>::multiply_in_registers,
          .sum = sum};
}

}  // namespace
}  // namespace fovea::cpu
