#include "device/random_blocks.h"
#include "gpu/gpu_ops.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using GpuExperts = GpuOps;

constexpr int kCount = 6;

/// The scores lie within a wider tensor, as those of a padded router do.
Tensor run(Operands& make, const Experts& layers, int rows, bool has_residual) {
  Device& device = make.device;
  const Tensor x = make.tensor(rows, layers.width());
  const Tensor scores = device.columns(make.tensor(rows, 64), 0, kCount);
  return device.experts(x, scores, layers, has_residual ? x : Tensor{});
}

auto in_f16(int rows, int hidden, int active, bool is_scaled) {
  return [=](Operands& make, Device&) {
    const Mlp stacked{{make.matrix(kCount * hidden, 48)},
                      {make.matrix(kCount * hidden, 48)},
                      {make.matrix(kCount * 48, hidden)},
                      is_scaled ? Activation::gelu_tanh : Activation::silu};
    return run(make, {stacked, kCount, active, is_scaled ? make.tensor(1, kCount) : Tensor{}}, rows,
               !is_scaled);
  };
}

auto quantised(int rows) {
  return [=](Operands& make, Device& device) {
    const auto stack = [&](DataType type, int outputs, int inputs) {
      return Linear{device.pack(std::array{random_blocks(type, kCount * outputs, inputs)})};
    };
    const Mlp stacked{stack(DataType::q4_k, 64, 256), stack(DataType::q8_0, 64, 256),
                      stack(DataType::q8_0, 256, 64), Activation::silu};
    EXPECT_LT(stacked.gate.weight.bytes, stacked.gate.weight.elements());
    return run(make, {stacked, kCount, 2}, rows, false);
  };
}

TEST_F(GpuExperts, AgreeWithTheCpuInADecodeStep) {
  EXPECT_LT(difference(in_f16(1, 80, 3, true)), 2 * kProductError);
  EXPECT_LT(difference(in_f16(3, 16, 1, false)), 2 * kProductError);
  EXPECT_LT(difference(quantised(1)), 2 * kByteError);
}

using SlowGpuExperts = GpuOps;

// Back ends have other kernels for over 8 tokens, which a software driver takes seconds to compile.
TEST_F(SlowGpuExperts, AgreeWithTheCpuInAPrefill) {
  EXPECT_LT(difference(in_f16(40, 80, 3, true)), 2 * kProductError);
  EXPECT_LT(difference(in_f16(40, 16, 2, false)), 2 * kProductError);
  EXPECT_LT(difference(quantised(20)), 2 * kByteError);
}

TEST_F(GpuExperts, OfMixedTypesAreRefused) {
  const auto work = [](Operands& make, Device& device) {
    const Linear mixed{device.pack(std::array{random_blocks(DataType::q4_0, 64, 64),
                                              random_blocks(DataType::q8_0, (kCount - 1) * 64, 64)})};
    return run(make, {{mixed, mixed, mixed}, kCount, 2}, 1, false);
  };
  EXPECT_THAT([&] { difference(work); }, fails_with("to have one type"));
}

}  // namespace
}  // namespace fovea::test
