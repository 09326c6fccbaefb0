#include "nn/decoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <tuple>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/task_log.h"

namespace fovea {
namespace {

void look_up(const TensorView& table, float scale, TokenId token, std::span<float> out) {
  if (token < 0 || token >= table.rows)
    fail("token {} is outside the model's vocabulary of {}", token, table.rows);
  table.read_row(token, out.data());
  if (scale == 1) return;
  for (float& value : out) value *= scale;
}

Tensor look_up(Device& device, const TensorView& table, float scale, std::span<const TokenId> tokens) {
  const TaskLog::Operation operation("embeddings");
  return device.upload_computed(
      static_cast<int>(tokens.size()), table.columns,
      [&](int row, std::span<float> out) { look_up(table, scale, tokens[row], out); });
}

/// What the layers of one forward pass share.
class DecoderPass {
 public:
  DecoderPass(const Decoder& decoder, ForwardBatch& batch, std::span<KvCache> caches)
      : all(batch, TokenSelection::all, decoder.lora_scale),
        decoder_(decoder),
        batch_(batch),
        caches_(caches) {}

  /// Runs the mixer and the feed-forward of the layer whose state has this index. `x` has the rows of
  /// `input`.
  Tensor run_layer(int index, const DecoderLayer& layer, Tensor x, const TokenSelection& input,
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
    x = layer.mixer->forward(step, x);
    return x ? layer.feed_forward.forward(device, x, wanted.lora_scales()) : x;
  }

  /// `hidden` has a row for the token before each of the batch's.
  Tensor run_mtp(const MtpLayer& mtp, const Tensor& hidden, const TokenSelection& wanted) {
    Device& device = *mtp.layer.device;
    const Tensor embeddings = move_to(device, decoder_.input_device(), batch_.embeddings);
    const Tensor both = side_by_side(device, std::array{device.norm(embeddings, mtp.embedding_norm),
                                                        device.norm(hidden, mtp.hidden_norm)});
    return run_layer(static_cast<int>(decoder_.layers.size()), mtp.layer,
                     device.linear(both, mtp.projection, {}), all, wanted);
  }

  /// Writes the MTP layer's KV cache for the batch, whose final hidden states are `hidden`.
  void update_mtp_state(const MtpLayer& mtp, const Tensor& hidden) {
    Device& device = *mtp.layer.device;
    std::vector<Tensor> sources{hidden};
    std::vector<RowRef> previous;
    for (BatchSequence& sequence : batch_.sequences) {
      const int first = static_cast<int>(previous.size());
      previous.push_back({static_cast<int>(sources.size()), 0});
      sources.push_back(sequence.recurrent.empty()
                            ? device.upload(view_of({hidden.columns, std::vector<float>(hidden.columns)}))
                            : decoder_.last_hidden(sequence.recurrent));
      for (int i = 1; i < std::ssize(sequence.layout); ++i) previous.push_back({0, first + i - 1});
      for (auto& [tokens, snapshot] : sequence.snapshots)
        snapshot[decoder_.layers.size()] =
            device.materialize(select_rows(device, hidden, std::array{RowRef{0, first + tokens - 1}}));
    }
    run_mtp(mtp, device.gather_rows(sources, previous), TokenSelection(batch_, TokenSelection::none, 0));
  }

  const TokenSelection all;

 private:
  const RopeTables& rope_tables(const Rope& rope, Device& device, const TokenSelection& tokens) {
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

  const Decoder& decoder_;
  ForwardBatch& batch_;
  std::span<KvCache> caches_;
  // Both are made for the first layer that needs them.
  std::map<std::tuple<const Rope*, Device*, const TokenSelection*>, RopeTables> rope_tables_;
  std::map<std::pair<int, const TokenSelection*>, AttentionMetadata> metadata_;
};

Tensor embed_per_layer(Device& device, const PerLayerEmbeddings& layer, const ForwardBatch& batch) {
  const Tensor rows = look_up(device, layer.table, layer.table_scale, batch.token_ids);
  if (layer.table.file) layer.table.file->require_unchanged();
  const Tensor projected = device.norm(device.linear(batch.embeddings, layer.projection, {}), layer.norm);
  return device.add(rows, projected, 1 / std::numbers::sqrt2_v<float>);
}

/// A matmul spreads a NaN over a whole row, so one column shows it.
void require_finite_tokens(Device& device, const Tensor& x) {
  if (!std::ranges::all_of(device.read(device.columns(x, 0, 1)).values,
                           [](float value) { return std::isfinite(value); }))
    throw EngineFailure(
        "the model's activations are not finite; its weights may be corrupt, or need more than a GPU's 16 "
        "bits");
}

Tensor add_per_layer_input(Device& device, const PerLayerInput& layer, const Tensor& x, const Tensor& share,
                           float scale) {
  const Tensor gated = device.gate(share, device.linear(x, layer.gate, {}), layer.activation);
  return device.add(x, device.norm(device.linear(gated, layer.projection, {}), layer.norm), scale);
}

}  // namespace

Variant Decoder::variant(bool has_image, int length) const {
  return {.adapter = has_image && lora_scale != 0, .long_rope = length > rope.longest_short_sequence};
}

void Decoder::lay_out_state() {
  std::vector<StateLayout::Layer> specs;
  for (const DecoderLayer& layer : layers) specs.push_back({layer.mixer->state(), layer.device});
  if (mtp) {
    mtp->layer.device = &output_device();
    specs.push_back({mtp->layer.mixer->state(), mtp->layer.device});
    specs.push_back({{.kind = StateSpec::Kind::recurrent, .recurrent_bytes = sizeof(float) * width()}});
  }
  state_layout = StateLayout(specs);
  if (state_layout.groups.empty()) fail("a decoder without any attention layer is not supported");
}

void Decoder::embed(std::span<const TokenId> tokens, std::span<float> out) const {
  for (std::size_t i = 0; i < tokens.size(); ++i)
    look_up(embeddings, embedding_scale, tokens[i], out.subspan(i * width(), width()));
}

Tensor Decoder::embed(std::span<const TokenId> tokens) const {
  return look_up(input_device(), embeddings, embedding_scale, tokens);
}

int Decoder::layers_for_all_tokens() const {
  if (mtp) return static_cast<int>(layers.size());
  int last = static_cast<int>(layers.size()) - 1;
  while (last > 0 && layers[last].mixer->state().kind == StateSpec::Kind::shared_kv) --last;
  return last;
}

Tensor Decoder::forward(ForwardBatch& batch, std::span<KvCache> caches, const std::stop_token& stop) const {
  DecoderPass pass(*this, batch, caches);
  const TokenSelection outputs(batch, TokenSelection::outputs, lora_scale);
  const TokenSelection outputs_alone = outputs.compacted();
  const int full_layers = layers_for_all_tokens();
  const Tensor per_layer =
      per_layer_embeddings ? embed_per_layer(input_device(), *per_layer_embeddings, batch) : Tensor{};

  Tensor x = batch.embeddings;
  for (int i = 0; i < std::ssize(layers); ++i) {
    const DecoderLayer& layer = layers[i];
    Device& device = *layer.device;
    if (i > 0) x = move_to(device, *layers[i - 1].device, x);
    device.yield_point();
    throw_if_stopped(stop);

    const TokenSelection& left = i < full_layers ? pass.all : outputs;
    x = i <= full_layers ? pass.run_layer(i, layer, x, pass.all, left)
                         : pass.run_layer(i, layer, x, outputs_alone, outputs_alone);
    if (!x) return {};
    if (batch.requires_finite && i + 1 == full_layers) require_finite_tokens(device, x);
    const auto rows_left = [&](const Tensor& input) {
      return move_to(device, input_device(), left.select(input_device(), input));
    };
    if (const auto& input = layer.per_layer_input) {
      const int share = input->gate.weight.outputs;
      x = add_per_layer_input(device, *input, x,
                              rows_left(input_device().columns(per_layer, i * share, share)),
                              layer.output_scale);
    } else if (layer.output_scale != 1) {
      x = device.add(x, x, layer.output_scale / 2);
    }
    if (i < std::ssize(batch.deepstack)) x = device.add(x, rows_left(batch.deepstack[i]));
  }
  x = output_device().norm(x, final_norm);
  if (!mtp) return x;
  pass.update_mtp_state(*mtp, x);
  return outputs.empty() ? Tensor{} : outputs.select(output_device(), x);
}

Tensor Decoder::logits(const Tensor& hidden) const {
  const Tensor x = output_device().linear(hidden, lm_head, {});
  return logit_cap > 0 ? output_device().soft_cap(x, logit_cap) : x;
}

Tensor Decoder::draft(ForwardBatch& batch, const Tensor& hidden, std::span<KvCache> caches) const {
  DecoderPass pass(*this, batch, caches);
  return output_device().norm(pass.run_mtp(mtp.value(), hidden, pass.all), mtp.value().final_norm);
}

}  // namespace fovea
