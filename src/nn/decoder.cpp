#include "nn/decoder.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"

namespace fovea {
namespace {

std::vector<RopePosition> positions_of(const ForwardBatch& batch) {
  std::vector<RopePosition> positions;
  for (const BatchSequence& sequence : batch.sequences) {
    for (const RowLayout& token : sequence.layout)
      positions.push_back({token.position, sequence.variant.long_rope});
  }
  return positions;
}

std::array<const Linear*, 5> matmuls_of(const DecoderLayer& layer) {
  const Mlp& mlp = layer.feed_forward.mlp;
  return {&layer.mixer->input_projection(), &layer.mixer->output_projection(), &mlp.gate, &mlp.up, &mlp.down};
}

}  // namespace

Variant Decoder::variant(bool has_image, int length) const {
  return {.adapter = has_image && lora_scale != 0, .long_rope = length > rope.longest_short_sequence};
}

void Decoder::lay_out_state() {
  std::vector<StateLayout::Layer> specs;
  for (const DecoderLayer& layer : layers) specs.push_back({layer.mixer->state(), layer.device});
  state_layout = StateLayout(specs);
}

void Decoder::embed(std::span<const TokenId> tokens, std::span<float> out) const {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] < 0 || tokens[i] >= vocabulary_size()) {
      fail("token {} is outside the model's vocabulary of {}", tokens[i], vocabulary_size());
    }
    embeddings.read_row(tokens[i], &out[i * width()]);
  }
  for (float& value : out) value *= embedding_scale;
}

Tensor Decoder::forward(ForwardBatch& batch, std::span<KvCache> caches, const std::stop_token& stop) const {
  const TokenSelection all(batch, TokenSelection::all, lora_scale);
  const TokenSelection outputs(batch, TokenSelection::outputs, lora_scale);
  const std::vector<RopePosition> positions = positions_of(batch);
  // Both are made for the first layer that needs them.
  std::map<std::pair<const Rope*, Device*>, RopeTables> rope_tables;
  std::map<std::pair<int, const TokenSelection*>, AttentionMetadata> metadata;

  Tensor x = batch.embeddings;
  for (int i = 0; i < std::ssize(layers); ++i) {
    const DecoderLayer& layer = layers[i];
    Device& device = *layer.device;
    if (i > 0) x = move_to(device, *layers[i - 1].device, x);
    device.yield_point();
    throw_if_stopped(stop);

    const TokenSelection& wanted = i + 1 < std::ssize(layers) ? all : outputs;
    LayerStep step{device, i, batch, all, wanted};
    if (const StateLayout::LayerSlot place = state_layout.layer_slots[i]; place.group >= 0) {
      const auto [cache, window] = state_layout.groups[place.group];
      const Rope& own_rope = window > 0 && window_rope ? *window_rope : rope;
      RopeTables& tables = rope_tables[{&own_rope, &device}];
      if (!tables.cos) tables = own_rope.tables_for(device, positions);
      step.cache = &caches[cache];
      step.cache_layer = place.layer;
      step.metadata =
          &metadata.try_emplace({place.group, &wanted}, batch, wanted, place.group, window).first->second;
      step.rope = &tables;
    }
    x = layer.mixer->forward(step, x);
    if (!x) return {};
    x = layer.feed_forward.forward(device, x, wanted.lora_scales());
    if (i < std::ssize(batch.deepstack))
      x = device.add(x, wanted.select(device, move_to(device, input_device(), batch.deepstack[i])));
  }
  return output_device().norm(x, final_norm);
}

double Decoder::prefill_multiply_adds(std::span<const RowLayout> layout, Variant variant) const {
  const auto tokens = static_cast<double>(layout.size());
  double total = lm_head.elements();
  for (const DecoderLayer& layer : layers) {
    const bool is_last = &layer == &layers.back();
    for (const Linear* matmul : matmuls_of(layer))
      total += (is_last && matmul != &layer.mixer->input_projection() ? 1 : tokens) *
               matmul->elements(variant.adapter);
    const StateSpec state = layer.mixer->state();
    for (int i = 0; i < std::ssize(layout) && !is_last; ++i) {
      const Visible visible = within_window(layout[i].visible, i, state.window);
      total += 2.0 * (visible.last - visible.first + 1) * state.heads.query_heads * state.heads.size;
    }
  }
  return total;
}

double Decoder::weight_elements(Variant variant) const {
  double total = lm_head.elements();
  for (const DecoderLayer& layer : layers) {
    for (const Linear* matmul : matmuls_of(layer)) total += matmul->elements(variant.adapter);
  }
  return total;
}

double Decoder::weight_bytes(Variant variant) const {
  double total = lm_head.weight.bytes;
  for (const DecoderLayer& layer : layers) {
    for (const Linear* matmul : matmuls_of(layer)) total += matmul->bytes(variant.adapter);
  }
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
  for (const DecoderLayer& layer : layers)
    most = std::max(most, 2.0 * layer.mixer->input_projection().weight.outputs +
                              layer.feed_forward.mlp.up.weight.outputs);
  return 4.0 * width() + most;
}

}  // namespace fovea
