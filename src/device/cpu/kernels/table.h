#pragma once

#include "device/cpu/kernels/activations.h"
#include "device/cpu/kernels/block_product.h"
#include "device/cpu/kernels/byte_rounding.h"
#include "device/cpu/kernels/product.h"
#include "device/cpu/kernels/rotation.h"
#include "device/cpu/kernels/rows.h"

namespace fovea::cpu {
namespace {

template <typename Isa>
void quantize_bytes(const float* in, int count, int span, ByteBlock& out) {
  std::int16_t integers[kBlock];
  for (int first = 0; first < count; first += span) {
    const float scale = quantize(in + first, span, kByteLimits, integers + first);
    for (int run = first / kRunInputs; run < (first + span) / kRunInputs; ++run) out.scales[run] = scale;
  }
  for (int i = 0; i < count; ++i) out.values[i] = static_cast<std::int8_t>(integers[i]);
  BlockKernel<Isa>::add_sums(out, count);
}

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
