#include <cmath>
#include <numeric>

#include "device/levels.h"
#include "device/random_blocks.h"
#include "device/reference.h"
#include "quant/block_encoding.h"

namespace fovea::test {
namespace {

class ExpertsOp : public AtEachLevel {
 protected:
  static constexpr int kCount = 5;
  static constexpr int kActive = 2;
  static constexpr int kWidth = 256;
  static constexpr int kHidden = 288;  // a block and a part

  void SetUp() override {
    gate_ = random_rows(kCount * kHidden, kWidth, 0.06F);
    up_ = random_rows(kCount * kHidden, kWidth, 0.06F);
    down_ = random_rows(kCount * kWidth, kHidden, 0.06F);
    x_ = random_rows(260, kWidth);  // so that some expert gets more tokens than a task takes
    scores_ = random_rows(x_.count(), kCount);
    std::fill_n(scores_.values.begin(), kCount, 0.5F);  // a tie
  }

  /// Quantised, the gate and the up matrices want their inputs in different forms.
  Rows run(int threads, int first, int count, bool is_quantised = false) {
    const auto device = make_device(threads);
    const auto pack = [&](const Rows& rows, DataType type) {
      return Linear{
          device->pack(std::array{is_quantised ? converted(view_of(rows), type, nullptr) : view_of(rows)})};
    };
    const Experts experts{{pack(gate_, DataType::q6_k), pack(up_, DataType::q8_0),
                           pack(down_, DataType::q8_0), Activation::silu},
                          kCount,
                          kActive,
                          device->upload(view_of(scales_))};
    const auto upload = [&](const Rows& rows) {
      return device->upload(view_of(rows).slice_rows(first, count));
    };
    return device->read(device->experts(upload(x_), upload(scores_), experts, upload(x_)));
  }

  Rows definition(int tokens) const {
    Rows out = slice(x_, 0, tokens);
    for (int token = 0; token < tokens; ++token) {
      const std::span<const float> scores = scores_.row(token);
      std::vector<int> ids(kCount);
      std::iota(ids.begin(), ids.end(), 0);
      std::ranges::stable_sort(ids, std::greater(), [&](int id) { return scores[id]; });
      for (const int id : std::span(ids).first(kActive)) {
        const double weight =
            std::exp(scores[id]) / (std::exp(scores[ids[0]]) + std::exp(scores[ids[1]])) * scales_.values[id];
        Rows hidden = plain_linear(slice(x_, token, 1), slice(up_, id * kHidden, kHidden), {});
        const Rows gate = plain_linear(slice(x_, token, 1), slice(gate_, id * kHidden, kHidden), {});
        for (int i = 0; i < kHidden; ++i)
          hidden.values[i] *= static_cast<float>(plain_activation(Activation::silu, gate.values[i]));
        const Rows y = plain_linear(hidden, slice(down_, id * kWidth, kWidth), {});
        for (int i = 0; i < kWidth; ++i)
          out.values[token * kWidth + i] += static_cast<float>(weight * y.values[i]);
      }
    }
    return out;
  }

  Rows gate_;
  Rows up_;
  Rows down_;
  Rows x_;
  Rows scores_;
  const Rows scales_{kCount, {1, 0.5F, 2, 1.5F, 0.75F}};
};

// Three matmuls, each of whose sides is rounded by 1e-4 in int16; quantised, by 2e-2 at most.
TEST_P(ExpertsOp, MatchTheDefinition) {
  const Rows expected = definition(24);
  EXPECT_LT(worst_row_error(run(3, 0, 24), expected), 5e-4);
  EXPECT_LT(worst_row_error(run(3, 0, 24, true), expected), 5e-2);
}

TEST_P(ExpertsOp, ATokensBitsDoNotDependOnTheBatchOrTheThreads) {
  for (const bool is_quantised : {false, true}) {
    const Rows all = run(3, 0, x_.count(), is_quantised);
    EXPECT_EQ(run(1, 259, 1, is_quantised).values, slice(all, 259, 1).values);
    EXPECT_EQ(run(2, 100, 31, is_quantised).values, slice(all, 100, 31).values);
    EXPECT_EQ(run(16, 100, 31, is_quantised).values, slice(all, 100, 31).values);  // in narrow tiles
  }
}

// Only the inputs of the matmuls are rounded differently, by 1e-2 at most in each of the three.
TEST_P(ExpertsOp, WidenedTypesMatchTheirDecodedWeights) {
  const auto device = make_device();
  const auto result = [&](bool is_decoded) {
    const auto pack = [&](DataType type, int outputs, int inputs) {
      const TensorView blocks = random_blocks(type, kCount * outputs, inputs);
      return Linear{
          device->pack(std::array{is_decoded ? converted(blocks, DataType::f32, nullptr) : blocks})};
    };
    const Experts experts{{pack(DataType::iq3_xxs, kHidden, kWidth), pack(DataType::iq1_m, kHidden, kWidth),
                           pack(DataType::mxfp4, kWidth, kHidden), Activation::silu},
                          kCount,
                          kActive};
    const auto upload = [&](const Rows& rows) { return device->upload(view_of(rows).slice_rows(0, 8)); };
    return device->read(device->experts(upload(x_), upload(scores_), experts, {}));
  };
  EXPECT_LT(worst_row_error(result(false), result(true)), 3e-2);
}

FOVEA_AT_EACH_LEVEL(ExpertsOp);

}  // namespace
}  // namespace fovea::test
