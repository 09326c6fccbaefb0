// ggml's own RoPE, against the CPU's tables.

#include "nn/rope.h"

#include "gpu/gpu_ops.h"

namespace fovea::test {
namespace {

// An angle of up to 300 radians is rounded to float32 a few times on each side.
constexpr double kAngleError = 300 * 4 * 0x1p-24;

/// `axes` has a letter for each pair. A dash is a pair that does not rotate, and b follows both y and x.
Rope rope_along(std::string_view axes) {
  Rope rope{geometric_frequencies(100, static_cast<int>(axes.size()))};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto along = [&](std::string_view letters) {
      return letters.find(axes[i]) != letters.npos ? rope.frequencies[i].t : 0;
    };
    rope.frequencies[i] = Frequency{along("t"), along("yb"), along("xb")};
  }
  return rope;
}

class GpuRope : public GpuOps {
 protected:
  /// The layout that the GPU was given, or nothing if it was given tables.
  std::optional<RopeForm::Layout> checked_layout(const Rope& rope,
                                                 const std::vector<RopePosition>& positions) {
    std::optional<RopeForm::Layout> layout;
    for (const bool has_norm : {false, true}) {
      const auto work = [&](Operands& make, Device& device) {
        const RopeTables rotation = rope.rotation_for(device, positions);
        if (rotation.positions) layout = rotation.form.layout;
        const Norm norm{.epsilon = 0.1F, .weight = make.tensor(1, 32), .group = 32};
        const Tensor heads = device.columns(make.tensor(static_cast<int>(positions.size()), 200), 64, 3 * 32);
        return device.rope(heads, 32, rotation, has_norm ? &norm : nullptr);
      };
      EXPECT_LT(difference(work), kAngleError) << has_norm;
    }
    return layout;
  }

  const std::vector<RopePosition> image_{{{0, 0, 0}}, {{7, 3, 40}}, {{250, 41, 2}}};
  const std::vector<RopePosition> text_{{{0}}, {{7}}, {{299}}};
};

TEST_F(GpuRope, FollowsOneAxisOverAWholeHeadOrAPart) {
  EXPECT_EQ(checked_layout(rope_along("tttttttttttttttt"), image_), RopeForm::one_axis);
  EXPECT_EQ(checked_layout(rope_along("tttt"), image_), RopeForm::one_axis);
  EXPECT_EQ(checked_layout(rope_along("tttt------------"), image_), RopeForm::one_axis);
}

TEST_F(GpuRope, FollowsSeveralAxesInSectionsOrInterleaved) {
  EXPECT_EQ(checked_layout(rope_along("ttttyyyyyyxxxxxx"), image_), RopeForm::in_sections);
  EXPECT_EQ(checked_layout(rope_along("xxxxxxxxyyyyyyyy"), image_), RopeForm::in_sections);
  EXPECT_EQ(checked_layout(rope_along("tyxtyxtyxtyttttt"), image_), RopeForm::interleaved);
  EXPECT_EQ(checked_layout(rope_along("tyxtyxty"), image_), RopeForm::interleaved);
}

TEST_F(GpuRope, TextNeedsOnlyOneAxis) {
  Rope rope = rope_along("tyxtyxtyxtyttttt");
  rope.counts_from_t = true;
  EXPECT_EQ(checked_layout(rope, text_), RopeForm::one_axis);
  EXPECT_EQ(checked_layout(rope, image_), RopeForm::interleaved);
}

TEST_F(GpuRope, LongFactorsNeedTablesOnlyBesideShortOnes) {
  Rope rope = rope_along("tttttttttttt");
  rope.long_frequencies = geometric_frequencies(5000, 12);
  rope.magnitude = 1.2F;
  EXPECT_EQ(checked_layout(rope, text_), RopeForm::one_axis);
  EXPECT_EQ(checked_layout(rope, {{{5}, true}, {{90}, true}}), RopeForm::one_axis);
  EXPECT_EQ(checked_layout(rope, {{{5}, true}, {{90}, false}}), std::nullopt);
}

TEST_F(GpuRope, TablesServeTheRest) {
  EXPECT_EQ(checked_layout(rope_along("ttttbbbb"), image_), std::nullopt);
  EXPECT_EQ(checked_layout(rope_along("yxyxyxyx"), image_), std::nullopt);
  EXPECT_EQ(checked_layout(rope_along("tttt"), {{{2.5F}}}), std::nullopt);
}

}  // namespace
}  // namespace fovea::test
