// Precision::fast.

#include <cmath>
#include <numeric>

#include "device/levels.h"
#include "device/reference.h"

namespace fovea::test {
namespace {

// Values are rounded by 0.29 of a step, and their deviation is at least 31 steps less a fifth,
// which is 25. So each side is off by 1.2e-2 and a matmul by 1.6e-2. Half as much again leaves room for the
// worst row.
constexpr double kByteProductError = 2.4e-2;

class FastProducts : public AtEachLevel {
 protected:
  FastProducts() { precision_ = Precision::fast; }

  static Linear pack(Device& device, const Rows& weight, Tolerance tolerance) {
    const TensorView view = view_of(weight);
    return {device.pack_with_tolerance({&view, 1}, tolerance)};
  }

  Rows matmul(const Rows& x, const Rows& weight, Tolerance tolerance) const {
    const auto device = make_device();
    return device->read(device->linear(device->upload(view_of(x)), pack(*device, weight, tolerance), {}));
  }

  void expect_close(const Rows& x, const Rows& weight) const {
    for (const Tolerance tolerance : {Tolerance::low, Tolerance::high}) {
      EXPECT_LT(worst_row_error(matmul(x, weight, tolerance), plain_linear(x, weight, {})), kByteProductError)
          << x.count() << " x " << weight.count() << " x " << x.width << " at tolerance "
          << static_cast<int>(tolerance);
    }
  }

  /// The matmul of bytes must give what the integers of one row and one column do.
  void expect_exact_sum(const std::vector<float>& left, const std::vector<float>& right) const {
    const int depth = static_cast<int>(left.size());
    std::vector<std::byte> a(depth);
    std::vector<std::byte> zeros(depth);
    std::vector<std::int16_t> integers(depth);
    std::vector<std::int32_t> starts(cpu::starts_of(kernels().int8_sums) * cpu::kPanelColumns);
    float scale = 0;
    kernels().quantize_int8_inputs({left.data(), depth}, a.data(), &scale);
    kernels().quantize_int8_inputs({std::vector<float>(depth).data(), depth}, zeros.data(), &scale);
    kernels().quantize_int8_weights(right.data(), depth, integers.data(), starts.data());
    std::vector<std::int8_t> b(depth * cpu::kPanelColumns);
    std::int64_t sum = 0;
    for (int k = 0; k < depth; ++k) {
      b[cpu::panel_index(k, 0, 4)] = static_cast<std::int8_t>(integers[k]);
      sum += static_cast<std::int8_t>(a[k] ^ zeros[k]) * integers[k];
    }
    const std::vector<float> ones(cpu::kPanelColumns, 1);
    std::vector<float> c(cpu::kPanelColumns);
    kernels().matmul({.a = a.data(),
                      .a_scales = ones.data(),
                      .b = b.data(),
                      .b_scales = ones.data(),
                      .c = c.data(),
                      .rows = 1,
                      .panels = 1,
                      .depth = depth,
                      .format = cpu::IntFormat::int8,
                      .b_starts = starts.data()});
    ASSERT_EQ(c[0], static_cast<float>(sum));
  }
};

TEST_P(FastProducts, MatchThePlainProductAtAwkwardSizes) {
  for (const auto& [rows, outputs, inputs] :
       {std::tuple(1, 777, 257), {2, 130, 1}, {5, 165, 588}, {7, 333, 31}, {13, 200, 448}, {97, 130, 1700}}) {
    expect_close(random_rows(rows, inputs), random_rows(outputs, inputs));
  }
}

TEST_P(FastProducts, TakeAByteForEachWeightThatBearsIt) {
  const Rows weight = random_rows(64, 256);
  EXPECT_EQ(pack(*make_device(), weight, Tolerance::low).weight.bytes, 64 * 256);
  EXPECT_EQ(pack(*make_device(), weight, Tolerance::none).weight.bytes, 2 * 64 * 256);
}

// Without the rotation, a large channel would leave the others of its block a few steps.
TEST_P(FastProducts, BearOutlierChannelsAndACommonMean) {
  Rows x = random_rows(8, 576);
  Rows weight = random_rows(200, 576);
  for (float& value : x.values) value += 3;
  expect_close(x, weight);
  for (const int channel : {9, 309, 539}) {
    for (int row = 0; row < x.count(); ++row) x.values[row * 576 + channel] = 16;
  }
  expect_close(x, weight);
  for (const int channel : {5, 300, 570}) {
    for (int row = 0; row < x.count(); ++row) x.values[row * 576 + channel] *= 1000;
    for (int row = 0; row < weight.count(); ++row) weight.values[row * 576 + channel] /= 1000;
    for (int row = 0; row < weight.count(); ++row) weight.values[row * 576 + channel + 1] *= 30;
  }
  expect_close(x, weight);
}

TEST_P(FastProducts, ShowANanAndKeepZerosZero) {
  Rows x{64, std::vector<float>(128)};
  x.values[70] = NAN;
  for (const Tolerance tolerance : {Tolerance::low, Tolerance::high}) {
    const Rows got = matmul(x, random_rows(3, 64), tolerance);
    EXPECT_EQ(got.row(0)[2], 0);
    EXPECT_TRUE(std::isnan(got.row(1)[2]));
  }
}

TEST_P(FastProducts, SumsOfBytesNeitherOverflowNorSaturate) {
  if (kernels().int8_sums == cpu::Int8Sums::none) GTEST_SKIP() << "this level multiplies no bytes";
  // A row meets itself or its opposite: the bound of Cauchy-Schwarz. Few large values are worst for
  // saturation.
  for (const int nonzero : {1, 2, 4, 5, 64, 256}) {
    for (const float spread : {0.0F, 0.01F, 3.0F}) {
      std::vector<float> row = random_rows(1, cpu::kQuantBlock, spread + 1e-6F).values;
      for (int k = 0; k < cpu::kQuantBlock; ++k) row[k] = k < nonzero ? row[k] + 1 : 0;
      std::vector<float> opposite = row;
      for (float& value : opposite) value = -value;
      expect_exact_sum(row, row);
      expect_exact_sum(row, opposite);
      expect_exact_sum(opposite, row);
    }
  }
}

TEST_P(FastProducts, RotationKeepsProductsAndSpreadsAnOutlier) {
  for (const int count : {64, 96, 128, 192, 256}) {
    Rows x = random_rows(2, count);
    float* left = x.values.data();
    float* right = left + count;
    left[7] = 1000;
    const double before = std::inner_product(left, right, right, 0.0);
    for (float* row : {left, right}) kernels().hadamard(row, count, row);
    EXPECT_NEAR(std::inner_product(left, right, right, 0.0), before, 1e-2);
    EXPECT_LT(*std::max_element(left, right), 1000 / std::sqrt(count & -count) + 5);
  }
}

TEST_P(FastProducts, GiveARowTheSameBitsInAnyCompany) {
  const Rows x = random_rows(200, 72);
  const Rows gate = random_rows(1100, 72, 0.2F);
  const Rows up = random_rows(1100, 72, 0.2F);
  const Rows down = random_rows(72, 1100);
  for (const Tolerance tolerance : {Tolerance::low, Tolerance::high}) {
    const auto run = [&](int threads, const Rows& rows) {
      const auto device = make_device(threads);
      const Mlp mlp{pack(*device, gate, tolerance), pack(*device, up, tolerance),
                    pack(*device, down, tolerance), Activation::silu};
      return device->read(device->mlp(device->upload(view_of(rows)), mlp, {}));
    };
    const Rows all = run(1, x);
    EXPECT_EQ(run(16, x).values, all.values);
    for (const int rows : {1, 3, 11, 20})
      EXPECT_EQ(run(3, slice(x, 101, rows)).values, slice(all, 101, rows).values);
  }
}

FOVEA_AT_EACH_LEVEL(FastProducts);

}  // namespace
}  // namespace fovea::test
