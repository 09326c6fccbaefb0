#include "gpu/gpu_ops.h"
#include "gpu/spy.h"

namespace fovea::test {
namespace {

using GpuGatedDelta = GpuOps;

// All of it is float32. The CPU is this close to the definition.
constexpr double kDeltaError = 5e-5;

/// Two key heads and four value heads. The output's epsilon is large enough to show a wrong scale.
GatedDelta random_layer(Operands& make, int key_size, int value_size, bool tiles_key_heads) {
  GatedDelta layer{2, 4, key_size, value_size, tiles_key_heads};
  const float unit = 1 / std::sqrt(static_cast<float>(key_size));
  layer.convolution = make.tensor(4, layer.channels(), 0.5F);
  layer.query_norm = {.epsilon = 1e-6F, .weight = make.tensor(1, key_size, unit), .group = key_size};
  layer.key_norm = {.epsilon = 1e-6F, .weight = make.tensor(1, key_size, unit), .group = key_size};
  layer.output_norm = {.epsilon = 1e-3F, .weight = make.tensor(1, value_size), .group = value_size};
  layer.decay_rate = make.device.upload(view_of({4, {-0.01F, -0.1F, -1, -8}}));
  layer.decay_bias = make.tensor(1, 4);
  return layer;
}

Tensor run(Operands& make, const GatedDelta& layer, std::vector<RecurrentSpan>& spans) {
  int rows = 0;
  for (const RecurrentSpan& span : spans) rows += span.stops.back();
  const Tensor qkvz = make.tensor(rows, layer.channels() + layer.value_heads * layer.value_size);
  return make.device.gated_delta(qkvz, make.tensor(rows, 2 * layer.value_heads), layer, spans);
}

/// A prefill of five sequences, and then a pass from each of their states. The pool grows in between.
Tensor branch_from_every_stop(Operands& make, const GatedDelta& layer) {
  std::vector<RecurrentSpan> first{
      {.stops = {1, 2, 19, 21}}, {.stops = {2}}, {.stops = {2}}, {.stops = {1}}, {.stops = {37}}};
  const Tensor prefill = run(make, layer, first);
  std::vector<RecurrentSpan> second{{.stops = {1}}};
  for (const RecurrentSpan& span : first) {
    for (const Tensor& state : span.states) second.push_back({state, {1}});
  }
  second.push_back({first[0].states[2], {5}});
  const std::array parts{prefill, run(make, layer, second)};
  std::vector<RowRef> rows;
  for (int part = 0; part < 2; ++part) {
    for (int row = 0; row < parts[part].rows; ++row) rows.push_back({part, row});
  }
  return make.device.gather_rows(parts, rows);
}

TEST_F(GpuGatedDelta, SequencesAndSnapshotsAgreeWithTheCpu) {
  for (const bool tiles_key_heads : {false, true}) {
    for (const std::array<int, 2> sizes : {std::array{32, 32}, {24, 16}}) {
      const auto work = [&](Operands& make, Device&) {
        return branch_from_every_stop(make, random_layer(make, sizes[0], sizes[1], tiles_key_heads));
      };
      EXPECT_LT(difference(work), kDeltaError) << tiles_key_heads << " " << sizes[0];
    }
  }
}

using SlowGpuGatedDelta = GpuOps;

TEST_F(SlowGpuGatedDelta, HeadsOfThePublishedSizeAgreeWithTheCpu) {
  const auto work = [](Operands& make, Device&) {
    return branch_from_every_stop(make, random_layer(make, 128, 128, true));
  };
  EXPECT_LT(difference(work), kDeltaError);
}

TEST_F(GpuGatedDelta, DecodeStepsShareAGraphInAnyOrder) {
  const Spy spy;
  const auto work = [](Operands& make, Device& device) {
    const GatedDelta layer = random_layer(make, 32, 32, true);
    std::vector<RecurrentSpan> spans(3, {.stops = {1}});
    Rows last;
    for (int step = 0; step < 10; ++step) {
      last = device.read(run(make, layer, spans));
      for (RecurrentSpan& span : spans) span.state = span.states.back();
      std::swap(spans[0], spans[step % 3]);
    }
    return device.upload(view_of(last));
  };
  EXPECT_LT(difference(work), kDeltaError);
  EXPECT_EQ(spy.graphs_run, 10);
  EXPECT_EQ(spy.graphs_built, 1);
}

}  // namespace
}  // namespace fovea::test
