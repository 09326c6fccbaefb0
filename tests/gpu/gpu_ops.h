#pragma once

// Runs an operation on the GPU and on the CPU.

#include <gtest/gtest.h>

#include <random>

#include "base/thread_pool.h"
#include "device/reference.h"
#include "gpu/gpu_support.h"

namespace fovea::test {

constexpr double kFloatError = 2e-6;
// The CPU's exponential is within 3e-6, and a GPU's is no better.
constexpr double kExponentialError = 1e-5;
// Both sides of a matmul are rounded to F16. The errors are independent, so they do not grow with its
// length.
constexpr double kProductError = 2 * kHalfRounding;
// Vulkan sums the weighted values in F16. 300 roundings, each uniform, add up to sqrt(300 / 3) of them.
constexpr double kAttentionError = 10 * kHalfRounding;
// The CPU rounds the input to 8 bits, and so do some GPUs.
constexpr double kByteError = 0.02;

/// Makes the same random operands on whichever device it has.
class Operands {
 public:
  explicit Operands(Device& target) : device(target) {}

  Rows rows(int count, int columns, float deviation = 1) {
    std::normal_distribution<float> normal(0, deviation);
    Rows result{columns, std::vector<float>(static_cast<std::size_t>(count) * columns)};
    for (float& value : result.values) value = normal(random_);
    return result;
  }
  Tensor tensor(int count, int columns, float deviation = 1) {
    return device.upload(view_of(rows(count, columns, deviation)));
  }
  Matrix matrix(int outputs, int inputs, float gain = 1) {
    const Rows values = rows(outputs, inputs, gain / std::sqrt(static_cast<float>(inputs)));
    return device.pack(std::array{view_of(values)});
  }
  KvCache cache(int layers, const HeadShape& heads) {
    KvCache made = device.make_cache(layers, heads);
    if (auto* gpu = dynamic_cast<Gpu*>(&device)) gpu->reserve_blocks(made, 12);
    return made;
  }

  Device& device;

 private:
  std::mt19937 random_{1};
};

class GpuOps : public testing::Test {
 protected:
  /// The worst row's relative difference between the two devices.
  double difference(const std::function<Tensor(Operands&, Device&)>& work) {
    const auto result = [&](Device& device) {
      Operands operands(device);
      return device.read(work(operands, device));
    };
    return worst_row_error(result(*gpu_), result(*cpu_));
  }

 private:
  std::shared_ptr<ThreadPool> pool_ = std::make_shared<ThreadPool>(1);
  std::unique_ptr<Device> cpu_ = open_cpu(pool_);
  std::unique_ptr<Device> gpu_ = open_gpu(tested_gpu(), pool_);
};

}  // namespace fovea::test
