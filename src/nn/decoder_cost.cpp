// Estimates of what a decoder costs in time and memory.

#include <algorithm>

#include "nn/decoder.h"

namespace fovea {
namespace {

void add(WeightCount& total, const Linear& matmul, const Variant& variant, double share = 1) {
  const auto add_matrix = [&](const Matrix& matrix) {
    total.elements += share * matrix.elements();
    total.bytes += share * matrix.bytes;
  };
  add_matrix(matmul.weight);
  for (const MatrixDelta& delta : matmul.weight.deltas) {
    if (adapter_scale(variant, delta.adapter, 1) == 0) continue;
    add_matrix(delta.down);
    add_matrix(delta.up);
  }
}

void add(WeightCount& total, const Mlp& mlp, const Variant& variant, double share = 1) {
  for (const Linear* matmul : {&mlp.gate, &mlp.up, &mlp.down}) add(total, *matmul, variant, share);
}

void add(WeightCount& total, const DecoderLayer& layer, const Variant& variant,
         bool with_all_experts = false) {
  add(total, layer.mixer->input_projection(), variant);
  add(total, layer.mixer->output_projection(), variant);
  add(total, layer.feed_forward.mlp, variant);
  if (const auto& moe = layer.feed_forward.moe) {
    add(total, moe->router, variant);
    add(total, moe->experts.stacked, variant,
        with_all_experts ? 1 : 1.0 * moe->experts.active / moe->experts.count);
  }
  if (const auto& input = layer.per_layer_input) {
    add(total, input->gate, variant);
    add(total, input->projection, variant);
  }
}

WeightCount weights_of(const Decoder& decoder, const Variant& variant, bool with_all_experts) {
  WeightCount total;
  add(total, decoder.lm_head, variant);
  if (decoder.per_layer_embeddings) add(total, decoder.per_layer_embeddings->projection, variant);
  for (const DecoderLayer& layer : decoder.layers) add(total, layer, variant, with_all_experts);
  return total;
}

}  // namespace

double Decoder::prefill_multiply_adds(std::span<const RowLayout> layout, const Variant& variant) const {
  const int full_layers = layers_for_all_tokens();
  WeightCount for_all;
  if (per_layer_embeddings) add(for_all, per_layer_embeddings->projection, variant);
  if (full_layers < std::ssize(layers)) add(for_all, layers[full_layers].mixer->input_projection(), variant);
  double attention = 0;
  for (const DecoderLayer& layer : std::span(layers).first(full_layers)) {
    add(for_all, layer, variant);
    const StateSpec state = layer.mixer->state();
    for (int i = 0; i < std::ssize(layout); ++i) {
      const Visible visible = within_window(layout[i].visible, i, state.window);
      attention += 2.0 * (visible.last - visible.first + 1) * state.heads.query_heads * state.heads.size;
    }
  }
  return active_weights(variant).elements + for_all.elements * static_cast<double>(std::ssize(layout) - 1) +
         attention;
}

WeightCount Decoder::active_weights(const Variant& variant) const {
  return weights_of(*this, variant, false);
}

WeightCount Decoder::all_weights() const {
  return weights_of(*this, {.adapter = true}, true);
}

WeightCount Decoder::draft_weights() const {
  WeightCount total;
  add(total, lm_head, {});
  add(total, mtp.value().projection, {});
  add(total, mtp.value().layer, {});
  return total;
}

double Decoder::cache_bytes(int length, CacheBits bits) const {
  double total = 0;
  for (const DecoderLayer& layer : layers) {
    const StateSpec state = layer.mixer->state();
    if (state.kind != StateSpec::Kind::paged_kv) continue;
    const double tokens = state.window > 0 ? std::min(length, state.window) : length;
    total += tokens * state.heads.size *
             (bits.keys * state.heads.key_heads + bits.values * state.heads.value_heads) / 8;
  }
  return total;
}

double Decoder::activations_per_token() const {
  // Four copies of the residual stream, Q, K and V before and after RoPE, and the MLP's hidden layer.
  double most = 0;
  for (const DecoderLayer& layer : layers) {
    const auto& moe = layer.feed_forward.moe;
    const int routed = moe ? moe->experts.active * (width() + moe->experts.hidden_width()) / 2 : 0;
    most = std::max(most, 2.0 * layer.mixer->input_projection().weight.outputs +
                              layer.feed_forward.mlp.up.weight.outputs + routed);
  }
  return 4.0 * width() + most + (per_layer_embeddings ? 3.0 * per_layer_embeddings->table.columns : 0);
}

}  // namespace fovea
