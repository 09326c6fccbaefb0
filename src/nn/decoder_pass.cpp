#include "nn/decoder_pass.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace fovea {
namespace {

/// A matmul spreads a NaN over a whole row, so one column shows it.
void require_finite_tokens(Device& device, const Tensor& x) {
  if (!std::ranges::all_of(device.read(device.columns(x, 0, 1)).values,
                           [](float value) { return std::isfinite(value); }))
    throw EngineFailure(
        "the model's activations are not finite; its weights may be corrupt, or need more than a GPU's 16 "
        "bits");
}

Tensor add_per_layer_input(Device& device, const PerLayerInput& layer, const Tensor& x, const Tensor& share,
                           float scale, const LinearOptions& options) {
  const Tensor gated = device.gate(share, device.linear(x, layer.gate, options), layer.activation);
  return device.add(x, device.norm(device.linear(gated, layer.projection, options), layer.norm), scale);
}

}  // namespace

void DecoderPass::prepare() {
  embeddings();
  if (decoder_.per_layer_embeddings) per_layer_rows();
  for (int i = 0; i < std::ssize(decoder_.layers); ++i) prepare_layer(i, decoder_.layers[i], all);
}

Tensor DecoderPass::run(const TokenSelection& outputs, const TokenSelection& outputs_alone,
                        const std::stop_token& stop) {
  const std::vector<DecoderLayer>& layers = decoder_.layers;
  const int full_layers = decoder_.layers_for_all_tokens();
  Tensor x = embeddings();
  const Tensor per_layer = per_layer_embeddings();
  Device& last_device = decoder_.output_device();
  for (int i = 0; i < std::ssize(layers); ++i) {
    Device& device = *layers[i].device;
    if (i > 0) x = move_to(device, *layers[i - 1].device, x);
    device.yield_point();
    throw_if_stopped(stop);

    const TokenSelection& left = i < full_layers ? all : outputs;
    if (i < batch_.skipped_layers) {
      if (i == full_layers) x = outputs.select(device, x);
      continue;
    }
    x = i <= full_layers ? run_layer(i, layers[i], x, all, left)
                         : run_layer(i, layers[i], x, outputs_alone, outputs_alone);
    if (!x && &device != &last_device) device.finish();
    if (!x) return {};
    if (batch_.requires_finite && i + 1 == full_layers) require_finite_tokens(device, x);
    x = end_layer(i, std::move(x), left, per_layer);
  }
  return last_device.norm(move_to(last_device, *layers.back().device, x), decoder_.final_norm);
}

const Tensor& DecoderPass::embeddings() {
  if (batch_.embeddings) return batch_.embeddings;
  std::vector<const Variant*> variants;
  for (const BatchSequence& sequence : batch_.sequences)
    variants.insert(variants.end(), sequence.layout.size(), &sequence.variant);
  return batch_.embeddings = decoder_.embed(batch_.token_ids, variants);
}

void DecoderPass::prepare_layer(int index, const DecoderLayer& layer, const TokenSelection& wanted) {
  const std::size_t known_groups = metadata_.size();
  const LayerStep step = step_of(index, layer, all, wanted);
  if (metadata_.size() > known_groups)
    step.device.prepare_cache(*step.cache, step.metadata->writes(), step.metadata->reads());
  layer.mixer->prepare(step);
}

Tensor DecoderPass::run_layer(int index, const DecoderLayer& layer, Tensor x, const TokenSelection& input,
                              const TokenSelection& wanted) {
  x = layer.mixer->forward(step_of(index, layer, input, wanted), x);
  return x ? layer.feed_forward.forward(*layer.device, x, wanted.lora_scales()) : x;
}

LayerStep DecoderPass::step_of(int index, const DecoderLayer& layer, const TokenSelection& input,
                               const TokenSelection& wanted) {
  Device& device = *layer.device;
  LayerStep step{device, index, batch_, input, wanted};
  if (const StateLayout::LayerSlot place = decoder_.state_layout.layer_slots[index]; place.group >= 0) {
    const auto [cache, window] = decoder_.state_layout.groups[place.group];
    const bool is_causal = window == 0 && decoder_.is_full_attention_causal;
    step.cache = &caches_[cache];
    step.cache_layer = place.layer;
    step.metadata =
        &metadata_.try_emplace({place.group, &wanted}, batch_, wanted, place.group, window, is_causal)
             .first->second;
    step.rope = &rope_tables(window > 0 && decoder_.window_rope ? *decoder_.window_rope : decoder_.rope,
                             device, input);
  }
  return step;
}

const RopeTables& DecoderPass::rope_tables(const Rope& rope, Device& device, const TokenSelection& tokens) {
  RopeTables& tables = rope_tables_[{&rope, &device, &tokens}];
  if (tables) return tables;
  std::vector<RopePosition> positions;
  for (std::size_t i = 0; i < batch_.sequences.size(); ++i) {
    const BatchSequence& sequence = batch_.sequences[i];
    for (const int token : tokens.of_sequence(i))
      positions.push_back({sequence.layout[token].position, sequence.variant.long_rope});
  }
  return tables = rope.rotation_for(device, positions);
}

const Tensor& DecoderPass::per_layer_rows() {
  if (!per_layer_rows_)
    per_layer_rows_ = decoder_.per_layer_embeddings->rows(decoder_.input_device(), batch_.token_ids);
  return per_layer_rows_;
}

Tensor DecoderPass::per_layer_embeddings() {
  const std::optional<PerLayerEmbeddings>& layer = decoder_.per_layer_embeddings;
  if (!layer) return {};
  Device& device = decoder_.input_device();
  const Tensor& rows = per_layer_rows();
  const Tensor projected = device.norm(
      device.linear(embeddings(), layer->projection, {.lora_scales = all.lora_scales()}), layer->norm);
  return device.add(rows, projected, 1 / std::numbers::sqrt2_v<float>);
}

Tensor DecoderPass::end_layer(int index, Tensor x, const TokenSelection& tokens,
                              const Tensor& per_layer) const {
  const DecoderLayer& layer = decoder_.layers[index];
  Device& device = *layer.device;
  Device& first_device = decoder_.input_device();
  const auto rows_of = [&](const Tensor& input) {
    return move_to(device, first_device, tokens.select(first_device, input));
  };
  if (const auto& input = layer.per_layer_input) {
    const int share = input->gate.weight.outputs;
    x = add_per_layer_input(device, *input, x, rows_of(first_device.columns(per_layer, index * share, share)),
                            layer.output_scale, {.lora_scales = tokens.lora_scales()});
  } else if (layer.output_scale != 1) {
    x = device.add(x, x, layer.output_scale / 2);
  }
  return index < std::ssize(batch_.deepstack) ? device.add(x, rows_of(batch_.deepstack[index])) : x;
}

}  // namespace fovea
