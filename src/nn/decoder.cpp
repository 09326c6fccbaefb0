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

}  // namespace

/// What the layers of one forward pass share.
class DecoderPass {
 public:
  DecoderPass(const Decoder& decoder, ForwardBatch& batch, std::span<KvCache> caches)
      : all(batch, TokenSelection::all, decoder.lora_scale),
        decoder_(decoder),
        batch_(batch),
        caches_(caches),
        none_(batch, TokenSelection::none, 0) {}

  /// Makes the embeddings that the batch lacks.
  void embed() {
    if (!batch_.embeddings) batch_.embeddings = decoder_.embed(batch_.token_ids);
  }

  /// The rows of the tokens in the table of per-layer embeddings.
  const Tensor& per_layer_rows(const PerLayerEmbeddings& layer) {
    if (per_layer_rows_) return per_layer_rows_;
    per_layer_rows_ = look_up(decoder_.input_device(), layer.table, layer.table_scale, batch_.token_ids);
    if (layer.table.file) layer.table.file->require_unchanged();
    return per_layer_rows_;
  }

  /// Step::prepare for all layers.
  void prepare() {
    embed();
    if (decoder_.per_layer_embeddings) per_layer_rows(*decoder_.per_layer_embeddings);
    for (int i = 0; i < std::ssize(decoder_.layers); ++i) prepare_layer(i, decoder_.layers[i], all);
    if (decoder_.mtp) prepare_mtp(none_);
  }

  void prepare_mtp(const TokenSelection& wanted) {
    embed();
    plan_hidden_states();
    prepare_layer(mtp_index(), decoder_.mtp->layer, wanted);
  }

  /// Runs the mixer and the feed-forward of the layer whose state has this index. `x` has the rows of
  /// `input`.
  Tensor run_layer(int index, const DecoderLayer& layer, Tensor x, const TokenSelection& input,
                   const TokenSelection& wanted) {
    x = layer.mixer->forward(step_of(index, layer, input, wanted), x);
    return x ? layer.feed_forward.forward(*layer.device, x, wanted.lora_scales()) : x;
  }

  /// Writes the MTP layer's KV cache for the batch, whose final hidden states are `hidden`.
  void update_mtp_state(const Tensor& hidden) {
    plan_hidden_states();
    std::vector<RowRef> previous;
    for (int number = 0; const BatchSequence& sequence : batch_.sequences) {
      const int first = static_cast<int>(previous.size());
      previous.push_back({1, number++});
      for (int i = 1; i < std::ssize(sequence.layout); ++i) previous.push_back({0, first + i - 1});
    }
    keep_hidden_states(hidden);
    run_mtp(decoder_.output_device().gather_rows(std::array{hidden, last_hidden_}, previous), none_);
  }

  /// The MTP layer's hidden states, for a batch of one token for each sequence.
  Tensor draft() {
    embed();
    plan_hidden_states();
    Tensor hidden = decoder_.output_device().norm(run_mtp(last_hidden_, all), decoder_.mtp->final_norm);
    keep_hidden_states(hidden);
    return hidden;
  }

  const TokenSelection all;

 private:
  LayerStep step_of(int index, const DecoderLayer& layer, const TokenSelection& input,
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

  void prepare_layer(int index, const DecoderLayer& layer, const TokenSelection& wanted) {
    const std::size_t known_groups = metadata_.size();
    const LayerStep step = step_of(index, layer, all, wanted);
    if (metadata_.size() > known_groups)
      step.device.prepare_cache(*step.cache, step.metadata->writes(), step.metadata->reads());
    layer.mixer->prepare(step);
  }

  int mtp_index() const { return static_cast<int>(decoder_.layers.size()); }

  /// `hidden` has a row for the token before each of the batch's.
  Tensor run_mtp(const Tensor& hidden, const TokenSelection& wanted) {
    const MtpLayer& mtp = decoder_.mtp.value();
    Device& device = *mtp.layer.device;
    const Tensor embeddings = move_to(device, decoder_.input_device(), batch_.embeddings);
    const Tensor both = side_by_side(device, std::array{device.norm(embeddings, mtp.embedding_norm),
                                                        device.norm(hidden, mtp.hidden_norm)});
    return run_layer(mtp_index(), mtp.layer, device.linear(both, mtp.projection, {}), all, wanted);
  }

  /// Recalls each sequence's last hidden state, and finds room for those of the snapshots.
  void plan_hidden_states() {
    if (last_hidden_) return;
    std::vector<Tensor> last;
    for (int first = 0; const BatchSequence& sequence : batch_.sequences) {
      last.push_back(sequence.recurrent.empty() ? Tensor{} : sequence.recurrent[mtp_index()]);
      for (const auto& [tokens, snapshot] : sequence.snapshots)
        snapshot_rows_.push_back({0, first + tokens - 1});
      first += static_cast<int>(sequence.layout.size());
    }
    kept_ = decoder_.output_device().plan_rows(static_cast<int>(snapshot_rows_.size()), decoder_.width());
    last_hidden_ = decoder_.output_device().recall_rows(last, decoder_.width());
    put_hidden_states_in_snapshots();  // a step that is replayed goes no further
  }

  void keep_hidden_states(const Tensor& hidden) {
    Device& device = decoder_.output_device();
    device.keep_rows(select_rows(device, hidden, snapshot_rows_), kept_);
    put_hidden_states_in_snapshots();
  }

  void put_hidden_states_in_snapshots() {
    for (auto row = kept_.rows.begin(); BatchSequence & sequence : batch_.sequences) {
      for (auto& [tokens, snapshot] : sequence.snapshots) snapshot[mtp_index()] = *row++;
    }
  }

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
  const TokenSelection none_;
  // All of these are made when they are first needed.
  Tensor per_layer_rows_;
  Tensor last_hidden_;
  std::vector<RowRef> snapshot_rows_;
  KeptRows kept_;
  std::map<std::tuple<const Rope*, Device*, const TokenSelection*>, RopeTables> rope_tables_;
  std::map<std::pair<int, const TokenSelection*>, AttentionMetadata> metadata_;
};

namespace {

Tensor embed_per_layer(Device& device, const PerLayerEmbeddings& layer, const ForwardBatch& batch,
                       const Tensor& rows) {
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

enum class StepKind : std::uint8_t { decode, draft };

/// All that the layers read of a batch, other than through what DecoderPass prepares.
std::vector<int> step_key(StepKind kind, const ForwardBatch& batch, int candidates) {
  std::vector<int> key{static_cast<int>(kind), candidates};
  for (const BatchSequence& sequence : batch.sequences) {
    key.insert(key.end(), {static_cast<int>(sequence.layout.size()), sequence.variant.adapter,
                           sequence.variant.long_rope, static_cast<int>(sequence.snapshots.size())});
    for (const auto& [tokens, snapshot] : sequence.snapshots) key.push_back(tokens);
  }
  return key;
}

/// A model on several devices has no single graph to replay.
Logits run_step(const Decoder& decoder, std::vector<int> key, const std::function<void()>& prepare,
                const std::function<Logits()>& compute) {
  Device& device = decoder.output_device();
  if (std::ranges::count(decoder.layers, &device, &DecoderLayer::device) < std::ssize(decoder.layers))
    return compute();
  const auto compute_tensors = [&] {
    const auto [all, candidates] = compute();
    return candidates ? std::vector{all, candidates} : std::vector{all};
  };
  const std::vector<Tensor> results = device.run_step({std::move(key), prepare, compute_tensors});
  return {results.front(), results.size() > 1 ? results.back() : Tensor{}};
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
  return run_layers(pass, batch, outputs, outputs.compacted(), stop);
}

Tensor Decoder::run_layers(DecoderPass& pass, ForwardBatch& batch, const TokenSelection& outputs,
                           const TokenSelection& outputs_alone, const std::stop_token& stop) const {
  pass.embed();
  const int full_layers = layers_for_all_tokens();
  const Tensor per_layer = per_layer_embeddings
                               ? embed_per_layer(input_device(), *per_layer_embeddings, batch,
                                                 pass.per_layer_rows(*per_layer_embeddings))
                               : Tensor{};

  Tensor x = batch.embeddings;
  for (int i = 0; i < std::ssize(layers); ++i) {
    const DecoderLayer& layer = layers[i];
    Device& device = *layer.device;
    if (i > 0) x = move_to(device, *layers[i - 1].device, x);
    device.yield_point();
    if (stop.stop_requested()) {
      device.finish();  // or its deferred writes would land in blocks that another sequence has by then
      throw Cancelled();
    }

    const TokenSelection& left = i < full_layers ? pass.all : outputs;
    if (i < batch.skipped_layers) {
      if (i == full_layers) x = outputs.select(device, x);
      continue;
    }
    x = i <= full_layers ? pass.run_layer(i, layer, x, pass.all, left)
                         : pass.run_layer(i, layer, x, outputs_alone, outputs_alone);
    if (!x && &device != &output_device()) device.finish();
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
  x = output_device().norm(move_to(output_device(), *layers.back().device, x), final_norm);
  if (!mtp) return x;
  pass.update_mtp_state(x);
  return outputs.empty() ? Tensor{} : outputs.select(output_device(), x);
}

Tensor Decoder::logits(const Tensor& hidden) const {
  const Tensor x = output_device().linear(hidden, lm_head, {});
  return logit_cap > 0 ? output_device().soft_cap(x, logit_cap) : x;
}

Logits Decoder::logits(const Tensor& hidden, int candidates) const {
  const Tensor all = logits(hidden);
  return {all, candidates > 0 ? output_device().top_k(all, candidates) : Tensor{}};
}

Logits Decoder::decode(ForwardBatch& batch, std::span<KvCache> caches, int candidates) const {
  DecoderPass pass(*this, batch, caches);
  return run_step(
      *this, step_key(StepKind::decode, batch, candidates), [&] { pass.prepare(); },
      [&] { return logits(run_layers(pass, batch, pass.all, pass.all, {}), candidates); });
}

Logits Decoder::draft(ForwardBatch& batch, std::span<KvCache> caches, int candidates) const {
  DecoderPass pass(*this, batch, caches);
  return run_step(
      *this, step_key(StepKind::draft, batch, candidates), [&] { pass.prepare_mtp(pass.all); },
      [&] { return logits(pass.draft(), candidates); });
}

}  // namespace fovea
