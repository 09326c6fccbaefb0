#include "nn/mixer.h"

namespace fovea {
namespace {

/// Snapshots that are filled in already come from Mixer::prepare.
std::vector<RecurrentSpan> recurrent_spans(const LayerStep& step) {
  std::vector<RecurrentSpan> spans;
  for (const BatchSequence& sequence : step.batch.sequences) {
    RecurrentSpan& span = spans.emplace_back();
    if (!sequence.recurrent.empty()) span.state = sequence.recurrent[step.layer];
    for (const auto& [tokens, snapshot] : sequence.snapshots) {
      span.stops.push_back(tokens);
      if (snapshot[step.layer]) span.states.push_back(snapshot[step.layer]);
    }
    span.is_prepared = !span.states.empty();
  }
  return spans;
}

void fill_snapshots(const LayerStep& step, std::span<const RecurrentSpan> spans) {
  for (auto span = spans.begin(); BatchSequence & sequence : step.batch.sequences) {
    for (auto state = (span++)->states.begin(); auto& [tokens, snapshot] : sequence.snapshots)
      snapshot[step.layer] = *state++;
  }
}

}  // namespace

StateSpec PagedAttention::state() const {
  return {.kind = kv_source_ ? StateSpec::Kind::shared_kv : StateSpec::Kind::paged_kv,
          .heads = weights_.heads,
          .window = weights_.window,
          .source_layer = kv_source_.value_or(0)};
}

Tensor PagedAttention::forward(const LayerStep& step, const Tensor& x) const {
  Device& device = step.device;
  const auto [q, k, v, gate] = weights_.project(device, x, step.all.lora_scales(), *step.rope);
  if (!kv_source_) device.write_cache(*step.cache, step.cache_layer, k, v, step.metadata->writes());

  const TokenSelection& wanted = step.wanted;
  if (wanted.empty()) return {};
  const Tensor residual = wanted.select(device, x);
  Tensor attended = device.cached_attention(*step.cache, step.cache_layer, wanted.select(device, q),
                                            weights_.sinks, step.metadata->reads());
  if (gate) attended = device.gate(attended, wanted.select(device, gate), Activation::sigmoid);
  return weights_.add_output(device, residual, attended, wanted.lora_scales());
}

StateSpec GatedDeltaNet::state() const {
  return {.kind = StateSpec::Kind::recurrent,
          .recurrent_bytes = sizeof(float) * weights_.rule.state_size(weights_.taps)};
}

void GatedDeltaNet::prepare(const LayerStep& step) const {
  std::vector<RecurrentSpan> spans = recurrent_spans(step);
  step.device.prepare_gated_delta(weights_.rule, spans);
  fill_snapshots(step, spans);
}

Tensor GatedDeltaNet::forward(const LayerStep& step, const Tensor& x) const {
  Device& device = step.device;
  std::vector<RecurrentSpan> spans = recurrent_spans(step);
  const std::vector<Tensor> inputs =
      device.split_linear(x, std::array{&weights_.qkvz, &weights_.gates},
                          std::array{weights_.qkvz.weight.outputs, weights_.gates.weight.outputs},
                          {{}, step.all.lora_scales(), &weights_.input_norm});
  const Tensor mixed = device.gated_delta(inputs[0], inputs[1], weights_.rule, spans);
  fill_snapshots(step, spans);

  if (step.wanted.empty()) return {};
  return device.linear(step.wanted.select(device, mixed), weights_.output,
                       {step.wanted.select(device, x), step.wanted.lora_scales()});
}

}  // namespace fovea
