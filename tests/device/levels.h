#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <vector>

#include "device/cpu/kernels.h"
#include "device/device.h"
#include "fovea/types/precision.h"

namespace fovea::test {

/// The kernels of every instruction set that this CPU has, and the AVX-512 matmul's tiling in plain C++.
std::vector<const cpu::Kernels*> kernel_levels();

/// A test that runs once for each of them.
class AtEachLevel : public testing::TestWithParam<const cpu::Kernels*> {
 protected:
  const cpu::Kernels& kernels() const { return *GetParam(); }
  std::unique_ptr<Device> make_device(int threads = 3) const;

  /// Normally distributed, and the same in every run.
  Rows random_rows(int rows, int columns, float deviation = 1);

  std::mt19937 random_{1};
  Precision precision_ = Precision::exact;
  CacheBits cache_bits_;
};

#define FOVEA_AT_EACH_LEVEL(Suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(fovea::test::kernel_levels()), \
                           [](const auto& level) { return level.param->name; })

}  // namespace fovea::test

namespace fovea::cpu {

/// Keeps addresses out of the tests' names.
inline void PrintTo(const Kernels* kernels, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << kernels->name;
}

}  // namespace fovea::cpu
