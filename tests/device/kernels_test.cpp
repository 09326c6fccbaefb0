#include <cmath>
#include <numeric>

#include "device/cpu/dispatch.h"
#include "device/guarded.h"
#include "device/levels.h"
#include "device/reference.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using cpu::kPanelColumns;
using cpu::kQuantBlock;
using cpu::panel_index;

constexpr int kAwkwardCounts[] = {1, 3, 7, 8, 15, 17, 33, 72, 255, 256};

class Kernel : public AtEachLevel {
 protected:
  float quantize(const float* in, int count, cpu::QuantLimits limits, std::int16_t* out) const {
    float scale = 0;
    kernels().quantize({in, count}, limits, out, &scale);
    return scale;
  }

  void check_matmul(int rows, int panels, int depth, bool accumulate) {
    const int columns = panels * kPanelColumns;
    Guarded<std::int16_t> a((rows - 1) * kQuantBlock + depth);
    Guarded<std::int16_t> b(columns * depth);
    // As large as 256 of them can be without overflow.
    std::uniform_int_distribution<std::int16_t> integer(-2896, 2896);
    for (std::int16_t& value : a) value = integer(random_);
    for (std::int16_t& value : b) value = integer(random_);
    const Guarded<float> a_scales(random_rows(1, rows).values);
    const Guarded<float> b_scales(random_rows(1, columns).values);
    const Rows before = random_rows(rows, columns, 1e6);
    Guarded<float> c(before.values);

    kernels().matmul({a.data(), a_scales.data(), b.data(), panel_index(depth, 0), b_scales.data(), c.data(),
                      columns, rows, panels, depth, accumulate});

    for (int i = 0; i < rows * columns; ++i) {
      const int row = i / columns;
      const int column = i % columns;
      const std::int16_t* panel = &b[column / kPanelColumns * panel_index(depth, 0)];
      std::int64_t sum = 0;
      for (int k = 0; k < depth; ++k)
        sum += a[row * kQuantBlock + k] * panel[panel_index(k, column % kPanelColumns)];
      const float matmul = static_cast<float>(sum) * b_scales[column] * a_scales[row];
      ASSERT_EQ(c[i], accumulate ? matmul + before.values[i] : matmul)
          << rows << " x " << columns << " x " << depth;
    }
  }
};

TEST_P(Kernel, ProductIsExactForEveryTileShape) {
  for (const int rows : {1, 2, 3, 4, 5, 6, 7, 12, 13, 23}) {
    for (const int panels : {1, 2, 3, 4, 5, 7}) {
      check_matmul(rows, panels, cpu::kDepthStep, false);
      check_matmul(rows, panels, 40, true);
    }
  }
  check_matmul(19, 5, kQuantBlock, true);
}

TEST_P(Kernel, WinogradsFormGivesThePlainSumsUpToTheOperandLimits) {
  const cpu::Winograd& winograd = kernels().winograd;
  if (!winograd) GTEST_SKIP() << "this level keeps the plain form";
  for (const auto& [rows, panels, depth] :
       {std::tuple(5, 1, 8), {6, 2, 72}, {7, 3, 40}, {13, 5, 64}, {24, 9, 256}}) {
    // Seven values at the peak fit within the norm. Their places are random, so some meet.
    const auto random_operand = [&, depth = depth] {
      std::vector<std::int16_t> values(depth);
      for (std::int16_t& value : values)
        value = std::uniform_int_distribution<std::int16_t>(-900, 900)(random_);
      for (int i = 0; i < 7; ++i)
        values[random_() % 8] =
            static_cast<std::int16_t>((random_() % 2 == 0 ? 1 : -1) * cpu::kOperandLimits.peak);
      return values;
    };
    const int columns = panels * kPanelColumns;
    std::vector<std::int16_t> a(static_cast<std::size_t>(rows) * kQuantBlock, 77);
    std::vector<std::int16_t> b(static_cast<std::size_t>(columns) * depth);
    for (int row = 0; row < rows; ++row) std::ranges::copy(random_operand(), &a[row * kQuantBlock]);
    for (int j = 0; j < columns; ++j) {
      const std::vector<std::int16_t> column = random_operand();
      for (int k = 0; k < depth; ++k)
        b[j / kPanelColumns * panel_index(depth, 0) + panel_index(k, j % kPanelColumns)] = column[k];
    }
    std::vector<float> a_scales(rows, 1);
    // A negative scale marks a row that uses all 16 bits.
    std::fill_n(&a[(rows - 1) * kQuantBlock], 8, 0);
    a[(rows - 1) * kQuantBlock + 1] = rows > 6 ? 32767 : 0;
    a_scales.back() = rows > 6 ? -1 : 1;
    Guarded<std::int32_t> a_starts(rows);
    Guarded<std::int32_t> b_starts(columns);
    winograd.start_rows(a.data(), rows, depth, a_starts.data());
    winograd.start_columns(b.data(), panel_index(depth, 0), panels, depth, b_starts.data());
    const std::vector<float> ones(columns, 1);
    std::vector<float> plain(static_cast<std::size_t>(rows) * columns);
    std::vector<float> crossed(plain.size());
    cpu::MatmulArgs matmul{
        a.data(), a_scales.data(), b.data(), panel_index(depth, 0), ones.data(), plain.data(), columns,
        rows,     panels,          depth};
    kernels().matmul(matmul);
    matmul.c = crossed.data();
    matmul.is_b_cached = true;
    matmul.a_starts = a_starts.data();
    matmul.b_starts = b_starts.data();
    kernels().matmul(matmul);
    EXPECT_EQ(crossed, plain) << rows << " x " << columns << " x " << depth;
  }
}

TEST_P(Kernel, QuantizeRoundsToNearestAndFillsOneLimit) {
  for (const int count : kAwkwardCounts) {
    for (const cpu::QuantLimits limits : {cpu::kOperandLimits, cpu::kValueLimits}) {
      const Guarded<float> in(random_rows(1, count, 37).values);
      Guarded<std::int16_t> out(count);
      const double scale = quantize(in.data(), count, limits, out.data());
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

TEST_P(Kernel, QuantizeGivesAnOutlierAllSixteenBitsAndMarksItsRow) {
  std::vector<float> in(64, 1);
  std::vector<std::int16_t> out(in.size());
  in[9] = 4;  // just under half of the norm
  EXPECT_GT(quantize(in.data(), 64, cpu::kInputLimits, out.data()), 0);
  EXPECT_EQ(out[9], 16383);
  in[9] = 1000;
  EXPECT_FLOAT_EQ(quantize(in.data(), 64, cpu::kInputLimits, out.data()), -1000.0F / 32767);
  EXPECT_EQ(out[9], -32767);
  EXPECT_EQ(out[0], -33);
}

TEST_P(Kernel, QuantizeGivesARowTheSameBitsInAnyCompany) {
  constexpr int kRows = 19;
  constexpr int kCount = 72;
  Rows in = random_rows(kRows, kCount + 5);
  in.values[3] = NAN;
  std::vector<std::int16_t> together(std::size_t{kRows} * kQuantBlock);
  Guarded<float> scales(kRows);
  kernels().quantize({in.values.data(), kCount, kRows, in.width}, cpu::kOperandLimits, together.data(),
                     scales.data());
  for (int row = 1; row < kRows; ++row) {
    std::vector<std::int16_t> alone(kCount);
    EXPECT_EQ(quantize(in.row(row).data(), kCount, cpu::kOperandLimits, alone.data()), scales[row]);
    EXPECT_TRUE(std::equal(alone.begin(), alone.end(), &together[row * kQuantBlock])) << row;
  }
}

TEST_P(Kernel, QuantizeKeepsZeroAndPassesOnWhatIsNotFinite) {
  std::vector<float> in(20);
  std::vector<std::int16_t> out(20, 1);
  EXPECT_EQ(quantize(in.data(), 20, cpu::kOperandLimits, out.data()), 0);
  EXPECT_THAT(out, testing::Each(0));
  for (const float bad : {NAN, INFINITY}) {
    in[11] = bad;
    EXPECT_FALSE(std::isfinite(quantize(in.data(), 20, cpu::kOperandLimits, out.data())));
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

TEST_P(Kernel, SoftmaxWeighsOnlyEachRowsRange) {
  std::vector<cpu::SoftmaxRow> rows{{0, 256},  {0, 1}, {255, 256}, {3, 5},
                                    {17, 200}, {9, 9}, {1, 255},   {32, 64}};
  const int count = static_cast<int>(rows.size());
  const Rows original = random_rows(count, cpu::kSumStride, 8);
  Guarded<float> scores(original.values);
  Guarded<float> scales(random_rows(1, kQuantBlock).values);
  for (float& scale : scales) scale = std::abs(scale);
  Guarded<std::int16_t> all_weights(std::vector<std::int16_t>(rows.size() * kQuantBlock, 99));

  kernels().softmax({scores.data(), scales.data(), all_weights.data(), rows.data(), count});

  for (int r = 0; r < count; ++r) {
    const cpu::SoftmaxRow& row = rows[r];
    const std::span weights(&all_weights[r * kQuantBlock], kQuantBlock);
    if (row.first == row.end) {
      EXPECT_EQ(row.sum, 0);
      EXPECT_THAT(std::vector(weights.begin(), weights.end()), testing::Each(0));
      continue;
    }
    EXPECT_EQ(row.max, std::ceil(std::ranges::max(original.row(r).subspan(row.first, row.end - row.first))));
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < kQuantBlock; ++i) {
      const double p = i >= row.first && i < row.end ? std::exp2(original.row(r)[i] - row.max) : 0;
      sum += p;
      squares += weights[i] * weights[i];
      ASSERT_NEAR(weights[i], p * scales[i] / row.scale, 0.5 + cpu::kProbabilityNorm * 4e-6);
    }
    EXPECT_NEAR(row.sum, sum, 4e-6 * sum);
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
  Guarded<float> values(3 * kQuantBlock);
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
