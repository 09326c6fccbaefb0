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

// Back ends have one kernel for up to 8 tokens and another for more.
TEST_F(GpuExperts, AgreeWithTheCpu) {
  struct Case {
    int rows;
    int hidden;
    int active;
    bool is_scaled;
  };
  for (const Case one : {Case{1, 80, 3, true}, {3, 16, 1, false}, {40, 80, 3, true}, {40, 16, 2, false}}) {
    const auto work = [&](Operands& make, Device&) {
      const Mlp stacked{{make.matrix(kCount * one.hidden, 48)},
                        {make.matrix(kCount * one.hidden, 48)},
                        {make.matrix(kCount * 48, one.hidden)},
                        one.is_scaled ? Activation::gelu_tanh : Activation::silu};
      return run(make, {stacked, kCount, one.active, one.is_scaled ? make.tensor(1, kCount) : Tensor{}},
                 one.rows, !one.is_scaled);
    };
    EXPECT_LT(difference(work), 2 * kProductError) << one.rows << " " << one.hidden;
  }
}

TEST_F(GpuExperts, StayQuantised) {
  for (const int rows : {1, 20}) {
    const auto work = [&](Operands& make, Device& device) {
      const auto stack = [&](DataType type, int outputs, int inputs) {
        return Linear{device.pack(std::array{random_blocks(type, kCount * outputs, inputs)})};
      };
      const Mlp stacked{stack(DataType::q4_k, 64, 256), stack(DataType::q8_0, 64, 256),
                        stack(DataType::q8_0, 256, 64), Activation::silu};
      EXPECT_LT(stacked.gate.weight.bytes, stacked.gate.weight.elements());
      return run(make, {stacked, kCount, 2}, rows, false);
    };
    EXPECT_LT(difference(work), 2 * kByteError) << rows;
  }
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
