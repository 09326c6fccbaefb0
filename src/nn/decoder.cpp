#include "nn/decoder.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/task_log.h"
#include "nn/mtp_pass.h"

namespace fovea {
namespace {

void look_up(const TensorView& table, TokenId token, std::span<float> out) {
  if (token < 0 || token >= table.rows)
    fail("token {} is outside the model's vocabulary of {}", token, table.rows);
  table.read_row(token, out.data());
}

void scale_embedding(std::span<float> values, float scale) {
  if (scale == 1) return;
  for (float& value : values) value *= scale;
}

void add_embedding_delta(const WeightDelta& delta, TokenId token, float scale, std::span<float> out) {
  std::vector<float> row(out.size());
  const auto add_row = [&](const TensorView& table, int index, float factor) {
    table.read_row(index, row.data());
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += factor * row[i];
  };
  if (delta.kind == DeltaKind::full_rank) return add_row(delta.up, token, scale);
  for (int rank = 0; const float share : delta.up.slice_rows(token, 1).to_floats())
    add_row(delta.down, rank++, scale * share);
}

Logits logits_of(const Decoder& decoder, const Tensor& hidden, const TokenSelection& tokens, int candidates) {
  Device& device = decoder.output_device();
  Tensor all = device.linear(hidden, decoder.lm_head, {.lora_scales = tokens.lora_scales()});
  if (decoder.logit_cap > 0) all = device.soft_cap(all, decoder.logit_cap);
  return {all, candidates > 0 ? device.top_k(all, candidates) : Tensor{}};
}

enum class StepKind : std::uint8_t { decode, draft };

/// All that the layers read of a batch, other than through what DecoderPass prepares.
std::vector<int> step_key(StepKind kind, const ForwardBatch& batch, int candidates) {
  std::vector<int> key{static_cast<int>(kind), candidates};
  for (const BatchSequence& sequence : batch.sequences) {
    key.insert(key.end(), {static_cast<int>(sequence.layout.size()), sequence.variant.adapter,
                           sequence.variant.long_rope, static_cast<int>(sequence.snapshots.size())});
    for (const auto& [tokens, snapshot] : sequence.snapshots) key.push_back(tokens);
    // A captured step keeps the scales as constants.
    key.push_back(static_cast<int>(sequence.variant.adapter_scales.size()));
    for (const float scale : sequence.variant.adapter_scales) key.push_back(std::bit_cast<int>(scale));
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

Tensor PerLayerEmbeddings::rows(Device& device, std::span<const TokenId> tokens) const {
  const TaskLog::Operation operation("embeddings");
  Tensor found = device.upload_computed(static_cast<int>(tokens.size()), table.columns,
                                        [&](int row, std::span<float> out) {
                                          look_up(table, tokens[row], out);
                                          scale_embedding(out, table_scale);
                                        });
  if (table.file) table.file->require_unchanged();
  return found;
}

Variant Decoder::variant(bool has_image, int length) const {
  return {.adapter = has_image && lora_scale != 0, .long_rope = length > rope.longest_short_sequence};
}

void Decoder::lay_out_state() {
  std::vector<StateLayout::Layer> specs;
  for (const DecoderLayer& layer : layers) specs.push_back({layer.mixer->state(), layer.device});
  if (mtp) {
    // Not output_device(), since the layers of a surveyed checkpoint have no device.
    mtp->layer.device = head_device != nullptr ? head_device : layers.back().device;
    specs.push_back({mtp->layer.mixer->state(), mtp->layer.device});
    specs.push_back({{.kind = StateSpec::Kind::recurrent, .recurrent_bytes = sizeof(float) * width()}});
  }
  state_layout = StateLayout(specs);
  if (state_layout.groups.empty()) fail("a decoder without any attention layer is not supported");
}

void Decoder::embed(TokenId token, const Variant& variant, std::span<float> out) const {
  look_up(embeddings, token, out);
  for (const WeightDelta& delta : embedding_deltas) {
    if (const float scale = adapter_scale(variant, delta.adapter, lora_scale); scale != 0)
      add_embedding_delta(delta, token, scale, out);
  }
  scale_embedding(out, embedding_scale);
}

Tensor Decoder::embed(std::span<const TokenId> tokens, std::span<const Variant* const> variants) const {
  const TaskLog::Operation operation("embeddings");
  return input_device().upload_computed(
      static_cast<int>(tokens.size()), width(),
      [&](int row, std::span<float> out) { embed(tokens[row], *variants[row], out); });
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
  Tensor hidden = pass.run(outputs, outputs_alone, stop);
  if (!mtp) return hidden;
  MtpPass(*this, batch, pass).update(hidden);
  return outputs.empty() ? Tensor{} : outputs.select(output_device(), hidden);
}

Logits Decoder::logits(const Tensor& hidden, const ForwardBatch& batch, int candidates) const {
  return logits_of(*this, hidden, TokenSelection(batch, TokenSelection::outputs, lora_scale), candidates);
}

Logits Decoder::decode(ForwardBatch& batch, std::span<KvCache> caches, int candidates) const {
  DecoderPass pass(*this, batch, caches);
  MtpPass mtp_pass(*this, batch, pass);
  const auto prepare = [&] {
    pass.prepare();
    if (mtp) mtp_pass.prepare_update();
  };
  return run_step(*this, step_key(StepKind::decode, batch, candidates), prepare, [&] {
    const Tensor hidden = pass.run(pass.all, pass.all, {});
    if (mtp) mtp_pass.update(hidden);
    return logits_of(*this, hidden, pass.all, candidates);
  });
}

Logits Decoder::draft(ForwardBatch& batch, std::span<KvCache> caches, int candidates) const {
  DecoderPass pass(*this, batch, caches);
  MtpPass mtp_pass(*this, batch, pass);
  return run_step(
      *this, step_key(StepKind::draft, batch, candidates), [&] { mtp_pass.prepare_draft(); },
      [&] { return logits_of(*this, mtp_pass.draft(), pass.all, candidates); });
}

}  // namespace fovea
