#include "device/ggml/gated_delta.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/numbers.h"
#include "device/ggml/attention.h"
#include "device/ggml/row_ops.h"

namespace fovea::ggml {
namespace {

// The parts of a state.
constexpr int kMatrices = 0;
constexpr int kLastInputs = 1;

/// Every back end has square states of 32, 64 and 128.
int padded_state_size(const GatedDelta& layer) {
  const auto size =
      static_cast<int>(std::bit_ceil<unsigned>(std::max({layer.key_size, layer.value_size, 32})));
  if (size > 128 || layer.convolution.rows < 2) {
    fail({remedy::use_cpu()}, "a GPU has no gated delta-net with heads of {} x {} and a convolution of {}",
         layer.key_size, layer.value_size, layer.convolution.rows);
  }
  return size;
}

Tensor transposed_kernel(GraphRecorder& recorder, Heap& heap, const Tensor& convolution) {
  constexpr int kChannelStep = 128;  // for CUDA
  const int taps = convolution.rows;
  const int channels = round_up(convolution.columns, kChannelStep);
  const Rows given = recorder.read(convolution);
  std::vector<float> values(static_cast<std::size_t>(channels) * taps);
  for (int channel = 0; channel < given.width; ++channel) {
    for (int tap = 0; tap < taps; ++tap) values[channel * taps + tap] = given.row(tap)[channel];
  }
  return recorder.upload_to(heap, GGML_TYPE_F32, channels, taps, values.data());
}

/// ggml 0.12 takes the number of states to return from the shape of `states`, and 1.0 from an argument.
template <typename... Tensors>
ggml_tensor* build_delta_net(ggml_context* context, std::int64_t size, ggml_tensor* states,
                             Tensors... inputs) {
  const std::int64_t heads = states->ne[0] / size / size;
  if constexpr (requires { ggml_gated_delta_net(context, inputs..., states, 1); }) {
    return ggml_gated_delta_net(context, inputs...,
                                ggml_reshape_4d(context, states, size, size, heads, states->ne[1]), 1);
  } else {
    return ggml_gated_delta_net(context, inputs...,
                                ggml_reshape_3d(context, states, states->ne[0], 1, states->ne[1]));
  }
}

Tensor log_decay(GraphRecorder& recorder, const Tensor& a, const GatedDelta& layer) {
  return recorder.record(
      {a.rows, a.columns}, {add(recorder, a, layer.decay_bias), layer.decay_rate},
      [](const OpInputs& op) { return ggml_mul(op.context, ggml_softplus(op.context, op.in[0]), op.in[1]); });
}

}  // namespace

/// Consecutive segments of equal length, which ggml takes as one batch. A segment is the rows of a sequence
/// from one stop to the next, and a run has at most one of each sequence.
struct GatedDeltaLayer::Run {
  int first_row = 0;
  int length = 0;
  std::vector<int> from;  ///< for each segment, the slot of the state before it
  std::vector<int> to;

  int rows() const { return length * static_cast<int>(from.size()); }
};

GatedDeltaLayer::GatedDeltaLayer(GraphRecorder& recorder, const std::shared_ptr<Heap>& heap,
                                 const GatedDelta& layer)
    : head_size_(padded_state_size(layer)),
      kernel_(transposed_kernel(recorder, *heap, layer.convolution)),
      states_(std::make_shared<StatePool>(heap, std::vector{layer.value_heads * head_size_ * head_size_,
                                                            kernel_.rows * (kernel_.columns - 1)})) {}

std::vector<GatedDeltaLayer::Run> GatedDeltaLayer::plan_runs(GraphRecorder& recorder,
                                                             std::span<RecurrentSpan> sequences,
                                                             int state_size) const {
  int stops = 0;
  for (const RecurrentSpan& sequence : sequences)
    stops += sequence.is_prepared ? 0 : static_cast<int>(sequence.stops.size());
  states_->make_room(recorder, stops);

  std::vector<Run> runs;
  for (int first_row = 0; RecurrentSpan & sequence : sequences) {
    if (!sequence.is_prepared) {
      sequence.states.resize(sequence.stops.size());
      for (Tensor& state : sequence.states) state = {states_->take(), 1, state_size};
    }
    auto next_state = sequence.states.begin();
    int slot = states_->slot_of(sequence.state);
    for (int done = 0; const int stop : sequence.stops) {
      if (runs.empty() || done > 0 || runs.back().length != stop)
        runs.push_back({first_row + done, stop - done});
      runs.back().from.push_back(slot);
      runs.back().to.push_back(slot = states_->slot_of(*next_state++));
      done = stop;
    }
    first_row += sequence.stops.back();
  }
  return runs;
}

void GatedDeltaLayer::prepare(GraphRecorder& recorder, const GatedDelta& layer,
                              std::span<RecurrentSpan> sequences) const {
  for (const Run& run : plan_runs(recorder, sequences, layer.state_size(kernel_.columns))) {
    recorder.indices(run.from);
    recorder.indices(run.to);
  }
}

Tensor GatedDeltaLayer::convolve(GraphRecorder& recorder, const Tensor& x, const Run& run) const {
  // [earlier and new tokens, channels, segments]
  const Tensor window = recorder.record(
      {},
      {states_->read(recorder, kLastInputs, recorder.indices(run.from)),
       slice_rows(recorder, x, run.first_row, run.rows())},
      [length = run.length](const OpInputs& op) {
        ggml_context* context = op.context;
        ggml_tensor* rows = op.in[1];
        const std::int64_t channels = rows->ne[0];
        const std::int64_t segments = op.in[0]->ne[1];
        rows = ggml_view_3d(context, rows, channels, length, segments, rows->nb[1], length * rows->nb[1], 0);
        return ggml_concat(context,
                           ggml_reshape_3d(context, op.in[0], op.in[0]->ne[0] / channels, channels, segments),
                           ggml_transpose(context, rows), 0);
      });
  const Tensor last_inputs = recorder.record({}, {window}, [length = run.length](const OpInputs& op) {
    ggml_tensor* all = op.in[0];
    ggml_tensor* last = ggml_view_3d(op.context, all, all->ne[0] - length, all->ne[1], all->ne[2], all->nb[1],
                                     all->nb[2], length * all->nb[0]);
    return ggml_cont_2d(op.context, last, last->ne[0] * last->ne[1], last->ne[2]);
  });
  states_->write(recorder, kLastInputs, recorder.indices(run.to), last_inputs);
  return recorder.record({run.rows(), x.columns}, {window, kernel_}, [](const OpInputs& op) {
    ggml_tensor* y = ggml_silu(op.context, ggml_ssm_conv(op.context, op.in[0], op.in[1]));
    return ggml_reshape_2d(op.context, y, y->ne[0], y->ne[1] * y->ne[2]);
  });
}

Tensor GatedDeltaLayer::apply_rule(GraphRecorder& recorder, std::array<Tensor, 5> inputs,
                                   const Run& run) const {
  for (Tensor& x : inputs) x = slice_rows(recorder, x, run.first_row, run.rows());
  const auto& [q, k, v, decay, beta] = inputs;
  const Tensor before = states_->read(recorder, kMatrices, recorder.indices(run.from));
  // The result has a row for each token, and then the new states.
  const int state_rows = before.rows * head_size_;
  const Tensor result =
      recorder.record({run.rows() + state_rows, v.columns}, {q, k, v, decay, beta, before},
                      [size = head_size_, length = run.length](const OpInputs& op) {
                        const auto heads = [&](int i, std::int64_t width) {
                          // Only the heads may have gaps between their rows.
                          ggml_tensor* x = width == 1 ? dense(op, op.in[i]) : op.in[i];
                          return view_heads(op, x, width, length, op.in[5]->ne[1]);
                        };
                        return build_delta_net(op.context, size, op.in[5], heads(0, size), heads(1, size),
                                               heads(2, size), heads(3, 1), heads(4, 1));
                      });
  const Tensor after = slice_rows(recorder, result, run.rows(), state_rows);
  states_->write(recorder, kMatrices, recorder.indices(run.to),
                 reshape(recorder, after, {before.rows, before.columns}));
  return slice_rows(recorder, result, 0, run.rows());
}

Tensor GatedDeltaLayer::forward(GraphRecorder& recorder, const Tensor& qkvz, const Tensor& gates,
                                const GatedDelta& layer, std::span<RecurrentSpan> sequences) const {
  const std::vector<Run> runs = plan_runs(recorder, sequences, layer.state_size(kernel_.columns));
  const int rows = qkvz.rows;
  const int heads = layer.value_heads;
  const int keys = layer.key_heads * layer.key_size;
  const int values = heads * layer.value_size;
  recorder.count_work(3.0 * rows * heads * head_size_ * head_size_);
  const auto for_all_runs = [&](const auto& compute) {
    std::vector<Tensor> parts;
    for (const Run& run : runs) parts.push_back(compute(run));
    return join(recorder, parts, Axis::rows);
  };

  const Tensor x =
      widen_heads(recorder, columns(recorder, qkvz, 0, layer.channels()), layer.channels(), 1, kernel_.rows);
  const Tensor qkv = for_all_runs([&](const Run& run) { return convolve(recorder, x, run); });

  // ggml tiles the key heads over the value heads, so for the other pairing each is repeated first.
  const auto key_heads = [&](int first, const Norm& head_norm) {
    return widen_heads(recorder, norm(recorder, columns(recorder, qkv, first, keys), head_norm),
                       layer.key_size, layer.tiles_key_heads ? layer.key_heads : heads, head_size_);
  };
  const std::array inputs{
      key_heads(0, layer.query_norm), key_heads(keys, layer.key_norm),
      widen_heads(recorder, columns(recorder, qkv, 2 * keys, values), layer.value_size, heads, head_size_),
      log_decay(recorder, columns(recorder, gates, heads, heads), layer),
      activate(recorder, Activation::sigmoid, columns(recorder, gates, 0, heads))};
  Tensor y = for_all_runs([&](const Run& run) { return apply_rule(recorder, inputs, run); });
  if (layer.value_size < head_size_) {
    y = columns(recorder, reshape(recorder, y, {rows * heads, head_size_}), 0, layer.value_size);
    y = reshape(recorder, y, {rows, values});
  }

  // ggml has divided the result by the root of the head size, which the norm undoes if its epsilon follows.
  Norm output_norm = layer.output_norm;
  output_norm.epsilon /= static_cast<float>(head_size_);
  y = norm(recorder, y, output_norm);
  return activate(recorder, Activation::silu, columns(recorder, qkvz, layer.channels(), values), y);
}

}  // namespace fovea::ggml
