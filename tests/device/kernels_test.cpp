#include <cmath>
#include <numeric>

#include "device/cpu/dispatch.h"
#include "device/guarded.h"
#include "device/levels.h"
#include "device/reference.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using cpu::kBlock;
using cpu::kPanelColumns;
using cpu::panel_index;

constexpr int kAwkwardCounts[] = {1, 3, 7, 8, 15, 17, 33, 72, 255, 256};

class Kernel : public AtEachLevel {
 protected:
  void check_product(int rows, int panels, int depth, bool accumulate) {
    const int columns = panels * kPanelColumns;
    Guarded<std::int16_t> a((rows - 1) * kBlock + depth);
    Guarded<std::int16_t> b(columns * depth);
    // As large as 256 of them can be without overflow.
    std::uniform_int_distribution<std::int16_t> integer(-2896, 2896);
    for (std::int16_t& value : a) value = integer(random_);
    for (std::int16_t& value : b) value = integer(random_);
    const Guarded<float> a_scales(random_rows(1, rows).values);
    const Guarded<float> b_scales(random_rows(1, columns).values);
    const Rows before = random_rows(rows, columns, 1e6);
    Guarded<float> c(before.values);

    kernels().product({a.data(), a_scales.data(), b.data(), panel_index(depth, 0), b_scales.data(), c.data(),
                       columns, rows, panels, depth, accumulate});

    for (int i = 0; i < rows * columns; ++i) {
      const int row = i / columns;
      const int column = i % columns;
      const std::int16_t* panel = &b[column / kPanelColumns * panel_index(depth, 0)];
      std::int64_t sum = 0;
      for (int k = 0; k < depth; ++k)
        sum += a[row * kBlock + k] * panel[panel_index(k, column % kPanelColumns)];
      const float product = static_cast<float>(sum) * b_scales[column] * a_scales[row];
      ASSERT_EQ(c[i], accumulate ? product + before.values[i] : product)
          << rows << " x " << columns << " x " << depth;
    }
  }
};

TEST_P(Kernel, ProductIsExactForEveryTileShape) {
  for (const int rows : {1, 2, 3, 4, 5, 6, 7, 12, 13, 23}) {
    for (const int panels : {1, 2, 3, 4, 5, 7}) {
      check_product(rows, panels, cpu::kDepthStep, false);
      check_product(rows, panels, 40, true);
    }
  }
  check_product(19, 5, kBlock, true);
}

TEST_P(Kernel, QuantizeRoundsToNearestAndFillsOneLimit) {
  for (const int count : kAwkwardCounts) {
    for (const cpu::Limits limits : {cpu::kOperandLimits, cpu::kValueLimits}) {
      const Guarded<float> in(random_rows(1, count, 37).values);
      Guarded<std::int16_t> out(count);
      const double scale = kernels().quantize(in.data(), count, limits, out.data());
      double squares = 0;
      double peak = 0;
      for (int i = 0; i < count; ++i) {
        EXPECT_NEAR(out[i], in[i] / scale, 0.51);
        squares += out[i] * out[i];
        peak = std::max<double>(peak, std::abs(out[i]));
      }
      EXPECT_LE(peak, limits.peak);
      EXPECT_LE(std::sqrt(squares), limits.norm + 8);
      EXPECT_TRUE(peak == limits.peak || std::sqrt(squares) >= limits.norm - 8);
    }
  }
}

TEST_P(Kernel, QuantizeKeepsZeroAndPassesOnWhatIsNotFinite) {
  std::vector<float> in(20);
  std::vector<std::int16_t> out(20, 1);
  EXPECT_EQ(kernels().quantize(in.data(), 20, cpu::kOperandLimits, out.data()), 0);
  EXPECT_THAT(out, testing::Each(0));
  for (const float bad : {NAN, INFINITY}) {
    in[11] = bad;
    EXPECT_FALSE(std::isfinite(kernels().quantize(in.data(), 20, cpu::kOperandLimits, out.data())));
    EXPECT_THAT(out, testing::Each(0));
  }
}

TEST_P(Kernel, EpilogueMatchesEachActivation) {
  for (const Activation activation :
       {Activation::none, Activation::silu, Activation::gelu_tanh, Activation::gelu_erf,
        Activation::quick_gelu, Activation::squared_relu}) {
    for (const int count : kAwkwardCounts) {
      Guarded<float> sums(random_rows(1, count, 3).values);
      sums.front() = count % 2 == 0 ? 500 : -500;
      const Guarded<float> bias(random_rows(1, count).values);
      const Guarded<float> factors(random_rows(1, count).values);
      const Guarded<float> residual(random_rows(1, count).values);
      Guarded<float> out(count);
      kernels().epilogue(
          {sums.data(), bias.data(), activation, factors.data(), residual.data(), out.data(), count});
      for (int i = 0; i < count; ++i) {
        const double expected = plain_activation(activation, sums[i] + bias[i]) * factors[i];
        // The exponential is within 3e-6. The two GELUs are up to 5e-4 apart.
        ASSERT_NEAR(out[i], expected + residual[i], 4e-6 * std::abs(expected) + 2e-6)
            << static_cast<int>(activation);
      }
    }
  }
}

TEST_P(Kernel, NormMatchesBothDefinitions) {
  for (const bool subtract_mean : {false, true}) {
    for (const int count : {2, 7, 17, 72, 1153}) {
      Guarded<float> in(random_rows(1, count).values);
      for (float& value : in) value += 3;
      const Guarded<float> weight(random_rows(1, count).values);
      const Guarded<float> bias(random_rows(1, count).values);
      Guarded<float> out(count);
      kernels().norm({in.data(), weight.data(), bias.data(), out.data(), count, 0.01F, subtract_mean});
      const double mean = subtract_mean ? std::accumulate(in.begin(), in.end(), 0.0) / count : 0;
      double variance = 0;
      for (const float value : in) variance += (value - mean) * (value - mean) / count;
      for (int i = 0; i < count; ++i) {
        ASSERT_NEAR(out[i], (in[i] - mean) / std::sqrt(variance + 0.01) * weight[i] + bias[i], 2e-5) << count;
      }
    }
  }
}

TEST_P(Kernel, LogSumExpMatchesItsDefinition) {
  for (const int count : {1, 7, 257, 50001}) {
    for (const auto& [mean, deviation] : {std::pair(-200.0F, 1.0F), {0, 4}, {0, 100}}) {
      Guarded<float> in(random_rows(1, count, deviation).values);
      double total = 0;
      for (float& value : in) total += std::exp(static_cast<double>(value += mean));
      EXPECT_NEAR(kernels().log_sum_exp(in.data(), count), std::log(total), 1e-5) << count;
    }
  }
}

TEST_P(Kernel, SoftmaxWeighsOnlyItsRange) {
  for (const auto& [first, end] :
       {std::pair(0, 256), {0, 1}, {255, 256}, {3, 5}, {17, 200}, {1, 255}, {32, 64}}) {
    const Rows original = random_rows(1, kBlock, 8);
    Guarded<float> scores(original.values);
    Guarded<float> scales(random_rows(1, kBlock).values);
    for (float& scale : scales) scale = std::abs(scale);
    Guarded<std::int16_t> weights(std::vector<std::int16_t>(kBlock, 99));

    const cpu::SoftmaxResult result =
        kernels().softmax({scores.data(), scales.data(), weights.data(), first, end});

    EXPECT_EQ(result.max, *std::max_element(original.values.begin() + first, original.values.begin() + end));
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kBlock; ++i) {
      const double p = i >= first && i < end ? std::exp2(original.values[i] - result.max) : 0;
      sum += p;
      squares += weights[i] * weights[i];
      ASSERT_NEAR(weights[i], p * scales[i] / result.scale, 0.5 + 32000 * 4e-6);
    }
    EXPECT_NEAR(result.sum, sum, 4e-6 * sum);
    EXPECT_NEAR(std::sqrt(squares), cpu::kProbabilityNorm, 8);
  }
}

TEST_P(Kernel, BlendAndSum) {
  for (const int count : kAwkwardCounts) {
    const Rows before = random_rows(1, count);
    Guarded<float> total(before.values);
    const Guarded<float> part(random_rows(1, count).values);
    kernels().blend(total.data(), 0.25F, part.data(), 2, count);
    for (int i = 0; i < count; ++i) ASSERT_EQ(total[i], before.values[i] * 0.25F + part[i] * 2);
  }
  Guarded<float> values(3 * kBlock);
  std::iota(values.begin(), values.end(), 1.0F);
  EXPECT_EQ(kernels().sum(values.data(), values.size()), 768 * 769 / 2);
}

FOVEA_AT_EACH_LEVEL(Kernel);

TEST(Dispatch, ALevelOfAnotherArchitectureCapsNothing) {
#ifdef __x86_64__
  setenv("FOVEA_ISA", "neon", 1);
#else
  setenv("FOVEA_ISA", "avx2", 1);
#endif
  EXPECT_EQ(&cpu::best_kernels(), cpu::supported_kernels().back());
  unsetenv("FOVEA_ISA");
}

TEST(Dispatch, FollowsTheVariable) {
  for (const cpu::Kernels* level : cpu::supported_kernels()) {
    setenv("FOVEA_ISA", level->name, 1);
    EXPECT_EQ(&cpu::best_kernels(), level);
  }
  setenv("FOVEA_ISA", "sse9", 1);
  EXPECT_THAT([] { cpu::best_kernels(); }, fails_with("FOVEA_ISA is 'sse9'"));
  unsetenv("FOVEA_ISA");
  EXPECT_EQ(&cpu::best_kernels(), cpu::supported_kernels().back());
}

}  // namespace
}  // namespace fovea::test
