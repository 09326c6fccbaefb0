#include <cmath>

#include "device/levels.h"
#include "device/reference.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

// A block's values have a root mean square of at least 46000 / 16 steps and are rounded by 0.29 of a step, so
// each operand is off by 1e-4 and a matmul by 1.4e-4. Twice that leaves room for the worst of many short
// rows.
constexpr double kProductError = 3e-4;

Linear upload_layer(Device& device, const Rows& weight, const Rows& bias) {
  const TensorView view = view_of(weight);
  return {device.pack({&view, 1}), bias.count() > 0 ? device.upload(view_of(bias)) : Tensor{}};
}

Rows run_linear(Device& device, const Rows& x, const Rows& weight) {
  return device.read(device.linear(device.upload(view_of(x)), upload_layer(device, weight, {}), {}));
}

using LinearOp = AtEachLevel;

TEST_P(LinearOp, MatchesThePlainProductAtAwkwardSizes) {
  const auto device = make_device();
  struct Sizes {
    int rows, outputs, inputs;
  };
  for (const auto [rows, outputs, inputs] :
       {Sizes{1, 17, 1}, {1, 777, 257}, {5, 65, 588}, {7, 333, 31}, {97, 130, 513}, {1601, 40, 18}}) {
    const Rows x = random_rows(rows, inputs);
    const Rows weight = random_rows(outputs, inputs);
    const Rows bias = random_rows(1, outputs);
    const Rows residual = random_rows(rows, outputs);
    Rows expected = plain_linear(x, weight, bias);
    for (std::size_t i = 0; i < expected.values.size(); ++i) expected.values[i] += residual.values[i];
    const Tensor got = device->linear(device->upload(view_of(x)), upload_layer(*device, weight, bias),
                                      {device->upload(view_of(residual))});
    EXPECT_LT(worst_row_error(device->read(got), expected), kProductError)
        << rows << " x " << outputs << " x " << inputs;
  }
}

TEST_P(LinearOp, DoesNotOverflowWhenARowMeetsItself) {
  for (const int inputs : {2, 3, 256, 1000}) {
    const Rows x{inputs, std::vector<float>(inputs, -0.37F)};
    EXPECT_LT(worst_row_error(run_linear(*make_device(), x, x), plain_linear(x, x, {})), kProductError);
  }
}

TEST_P(LinearOp, AnOutlierSpoilsOnlyItsOwnBlock) {
  Rows x = random_rows(3, 768);
  Rows weight = random_rows(64, 768);
  for (int row = 0; row < x.count(); ++row) x.values[row * 768 + 5] = 1e5;
  for (int row = 0; row < 32; ++row) std::fill_n(&weight.values[row * 768], cpu::kQuantBlock, 0.0F);
  const auto unaffected = [](Rows rows) {
    for (std::size_t i = 0; i < rows.values.size(); ++i) rows.values[i] *= i % 64 < 32 ? 1 : 0;
    return rows;
  };
  EXPECT_LT(worst_row_error(unaffected(run_linear(*make_device(), x, weight)),
                            unaffected(plain_linear(x, weight, {}))),
            kProductError);
}

TEST_P(LinearOp, AnOutlierThatItsWeightsCancelSpoilsNothing) {
  for (const float outlier : {100.0F, 1e4F}) {
    Rows x = random_rows(3, 300);
    Rows weight = random_rows(1100, 300);
    for (int row = 0; row < x.count(); ++row) x.values[row * 300 + 290] *= outlier;
    for (int row = 0; row < weight.count(); ++row) weight.values[row * 300 + 290] /= outlier;
    EXPECT_LT(worst_row_error(run_linear(*make_device(), x, weight), plain_linear(x, weight, {})),
              kProductError);
  }
}

TEST_P(LinearOp, StacksPartsAndTakesEveryOtherRow) {
  const auto device = make_device();
  const Rows x = random_rows(2, 40);
  const Rows weight = random_rows(42, 40);
  const TensorView parts[] = {view_of(weight).slice_rows(0, 21, 2), view_of(weight).slice_rows(1, 21, 2)};
  const Rows got = device->read(device->linear(device->upload(view_of(x)), {device->pack(parts)}, {}));
  const Rows whole = run_linear(*device, x, weight);
  for (int j = 0; j < 42; ++j) EXPECT_EQ(got.row(1)[j], whole.row(1)[j % 21 * 2 + j / 21]);
}

TEST_P(LinearOp, MlpMatchesItsDefinitionAndGivesARowTheSameBitsInAnyCompany) {
  constexpr int kRows = 300;
  constexpr int kWidth = 40;
  constexpr int kHidden = 779;
  const Rows x = random_rows(kRows, kWidth);
  const Rows gate = random_rows(kHidden, kWidth, 0.2F);
  const Rows up = random_rows(kHidden, kWidth, 0.2F);
  const Rows bias = random_rows(1, kHidden);
  const Rows down = random_rows(kWidth, kHidden);
  for (const bool gated : {false, true}) {
    const auto run = [&](int threads, const Rows& rows) {
      const auto device = make_device(threads);
      const Mlp mlp{gated ? upload_layer(*device, gate, bias) : Linear{}, upload_layer(*device, up, bias),
                    upload_layer(*device, down, {}), Activation::silu};
      return device->read(device->mlp(device->upload(view_of(rows)), mlp, {}));
    };
    Rows hidden = plain_linear(x, gated ? gate : up, bias);
    const Rows factors = plain_linear(x, up, bias);
    for (std::size_t i = 0; i < hidden.values.size(); ++i) {
      hidden.values[i] = static_cast<float>(plain_activation(Activation::silu, hidden.values[i])) *
                         (gated ? factors.values[i] : 1);
    }
    const Rows all = run(1, x);
    EXPECT_LT(worst_row_error(all, plain_linear(hidden, down, {})), 2 * kProductError);
    EXPECT_EQ(run(5, x).values, all.values);
    EXPECT_EQ(run(2, slice(x, 101, 1)).values, slice(all, 101, 1).values);
    EXPECT_EQ(run(3, slice(x, 250, 11)).values, slice(all, 250, 11).values);
  }
}

TEST_P(LinearOp, ThreadsThatShareALongRowDoNotChangeABit) {
  const Rows x = random_rows(2, 4400);
  const Rows weight = random_rows(20, x.width);
  const auto run = [&](int threads) {
    const auto device = make_device(threads);
    Linear layer = upload_layer(*device, weight, {});
    layer.input_bounds = {-1, 2};
    return device->read(device->linear(device->upload(view_of(x)), layer, {})).values;
  };
  EXPECT_EQ(run(4), run(1));
}

TEST_P(LinearOp, AnAdapterActsOnItsOwnRowsOnly) {
  const auto device = make_device();
  const Rows x = random_rows(1601, 20);
  const Rows weight = random_rows(70, 20);
  const Rows down = random_rows(5, 20);
  const Rows up = random_rows(70, 5);
  Linear layer = upload_layer(*device, weight, {});
  layer.weight.deltas = {
      {.down = upload_layer(*device, down, {}).weight, .up = upload_layer(*device, up, {}).weight}};
  std::vector<float> scales(x.count(), 0);
  std::fill(scales.begin() + 1000, scales.end(), 2.0F);

  const LoraScales::ByAdapter all{scales};
  const Rows got =
      device->read(device->linear(device->upload(view_of(x)), layer, {.lora_scales = LoraScales(all)}));

  Rows expected = plain_linear(x, weight, {});
  const Rows added = plain_linear(plain_linear(x, down, {}), up, {});
  for (std::size_t i = 0; i < expected.values.size(); ++i)
    expected.values[i] += scales[i / 70] * added.values[i];
  EXPECT_LT(worst_row_error(got, expected), kProductError);
  EXPECT_EQ(slice(got, 0, 1000).values, run_linear(*device, slice(x, 0, 1000), weight).values);
}

TEST_P(LinearOp, NormalisesItsInputAsASeparateOperationWould) {
  const auto device = make_device();
  const Tensor x = device->upload(view_of(random_rows(9, 300, 5)));
  const Norm norm{Norm::Kind::layer, 1e-5F, device->upload(view_of(random_rows(1, 300))),
                  device->upload(view_of(random_rows(1, 300)))};
  const Mlp mlp{.up = upload_layer(*device, random_rows(70, 300), {}),
                .down = upload_layer(*device, random_rows(300, 70), {})};
  const Tensor normalised = device->norm(x, norm);
  EXPECT_EQ(device->read(device->linear(x, mlp.up, {.input_norm = &norm})).values,
            device->read(device->linear(normalised, mlp.up, {})).values);
  EXPECT_EQ(device->read(device->mlp(x, mlp, {.residual = x, .input_norm = &norm})).values,
            device->read(device->mlp(normalised, mlp, {.residual = x})).values);
}

TEST_P(LinearOp, NamesAWrongShape) {
  EXPECT_THAT([&] { run_linear(*make_device(), random_rows(2, 8), random_rows(4, 9)); },
              fails_with("linear's input: expected 2 x 9, got 2 x 8"));
}

FOVEA_AT_EACH_LEVEL(LinearOp);

}  // namespace
}  // namespace fovea::test
