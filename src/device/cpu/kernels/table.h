#pragma once

#include "device/cpu/kernels/activations.h"
#include "device/cpu/kernels/block_product.h"
#include "device/cpu/kernels/product.h"
#include "device/cpu/kernels/rotation.h"
#include "device/cpu/kernels/rounding.h"
#include "device/cpu/kernels/rows.h"
#include "device/cpu/kernels/softmax.h"

namespace fovea::cpu {
namespace {

template <typename Isa>
constexpr Kernels make_kernels(const char* name) {
  return {.name = name,
          .product = ProductKernel<Isa>::run,
          .quantize = quantize,
          .rotate = RotationKernel<Isa>::run,
          .byte_sums = Isa::kByteSums,
          .round_byte_inputs = round_byte_inputs<Isa>,
          .round_byte_weights = round_byte_weights<Isa>,
          .block_product = BlockKernel<Isa>::run,
          .quantize_bytes = quantize_bytes<Isa>,
          .epilogue = epilogue,
          .norm = norm,
          .softmax = softmax,
          .log_sum_exp = log_sum_exp,
          .blend = blend,
          .multiply_in_registers = ProductKernel<Isa>::multiply_in_registers,
          .sum = sum};
}

}  // namespace
}  // namespace fovea::cpu
