#include "engine/model_runner.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/state/token_layout.h"

namespace fovea {
namespace {

/// Model::forward lets its caller choose the layouts.
void check_layout(const SequenceState& state) {
  const int total = static_cast<int>(state.layout().size());
  if (total == state.length()) fail("a sequence in the batch has no rows");
  for (int i = state.length(); i < total; ++i) {
    const auto& [position, visible] = state.layout()[i];
    if (visible.first < 0 || visible.first > i || visible.last < i || visible.last >= total) {
      fail(
          "row {} cannot see rows {} to {}: it must see itself, and the sequence has {} rows after this pass",
          i, visible.first, visible.last, total);
    }
    if (!std::isfinite(position.t + position.y + position.x))
      fail("row {} has a position that is not finite", i);
  }
}

}  // namespace

void copy_shared_blocks(const Decoder& decoder, std::span<KvCache> caches, const SequenceState& state) {
  for (const auto& [group, from, to] : state.pending_copies()) {
    const int cache = state.pool().cache_of(group);
    decoder.state_layout.caches[cache].device->copy_block(caches[cache], *from, *to);
  }
}

ModelRunner::~ModelRunner() {
  for (const Member& member : members_) member.state->rollback();
}

void ModelRunner::add_sequence(SequenceState& state) {
  if (std::ranges::count(members_, &state, &Member::state) > 0) fail("a sequence is in the batch twice");
  members_.push_back({&state});
}

void ModelRunner::add_token(TokenId token, const RowLayout& layout) {
  append({0, static_cast<int>(text_tokens_.size())}, layout);
  text_tokens_.push_back(token);
  text_variants_.push_back(&members_.back().state->variant());
}

void ModelRunner::add_embedding(const Tensor& source, int row, const RowLayout& layout) {
  if (sources_.back().data != source.data) sources_.push_back(source);
  append({static_cast<int>(sources_.size()) - 1, row}, layout);
}

void ModelRunner::add_draft(TokenId token) {
  add_token(token, next_causal_layout(members_.back().state->layout()));
  want_output(-1);
  ++members_.back().drafts;
}

void ModelRunner::append(RowRef embedding, const RowLayout& layout) {
  SequenceState& state = *members_.back().state;
  if (const int length = static_cast<int>(state.layout().size()); length == model_.info.context) {
    throw ContextExceeded(fmt::format("a sequence would outgrow the context of {} tokens", length),
                          length + 1);
  }
  state.append(layout);
  embeddings_.push_back(embedding);
}

void ModelRunner::want_output(int token) {
  Member& member = members_.back();
  const int added = static_cast<int>(member.state->layout().size()) - member.state->length();
  if (token < -added || token >= added) fail("cannot give logits for row {} of {}", token, added);
  member.outputs.push_back(token < 0 ? added + token : token);
}

void ModelRunner::want_snapshot() {
  Member& member = members_.back();
  member.snapshots.push_back(static_cast<int>(member.state->layout().size()) - member.state->length());
}

BatchSequence ModelRunner::prepare(const Member& member) {
  const SequenceState& state = *member.state;
  check_layout(state);
  copy_shared_blocks(model_.network.decoder, caches_, state);
  BatchSequence sequence{.block_tables = state.block_tables(),
                         .computed_tokens = state.length(),
                         .layout = state.layout().subspan(state.length()),
                         .outputs = member.outputs,
                         .variant = state.variant(),
                         .recurrent = state.recurrent_state()};
  if (state.pool().recurrent_bytes() == 0) return sequence;
  // Any number of the drafts may be accepted, so each needs a snapshot to roll back to.
  const RecurrentState blank(model_.network.decoder.layers.size() + 1);
  for (int i = 0; i <= member.drafts; ++i)
    sequence.snapshots[static_cast<int>(sequence.layout.size()) - i] = blank;
  for (const int tokens : member.snapshots) sequence.snapshots[tokens] = blank;
  return sequence;
}

Tensor ModelRunner::gather_embeddings(int part) {
  Device& device = model_.network.decoder.input_device();
  const int width = model_.info.embedding_width;
  std::vector<Tensor> sources;
  for (const Tensor& source : sources_)
    sources.push_back(source.columns > part * width ? device.columns(source, part * width, width) : Tensor{});
  if (part == 0) return device.gather_rows(sources, embeddings_);
  const RowRef zeros{static_cast<int>(sources.size()), 0};
  sources.push_back(device.upload(view_of({width, std::vector<float>(width)})));
  std::vector<RowRef> rows = embeddings_;
  std::ranges::replace_if(
      rows, [&](RowRef row) { return !sources[row.source]; }, zeros);
  return device.gather_rows(sources, rows);
}

ForwardBatch ModelRunner::make_batch() {
  // A pass that failed or was cancelled may have left writes to blocks that this one is about to clear.
  for (const std::shared_ptr<Gpu>& gpu : model_.gpus) gpu->finish();
  ForwardBatch batch;
  for (const Member& member : members_) batch.sequences.push_back(prepare(member));
  for (const auto [source, row] : embeddings_) batch.token_ids.push_back(source == 0 ? text_tokens_[row] : 0);
  return batch;
}

bool ModelRunner::is_decode_step() const {
  const auto decodes = [](const Member& member) {
    const int tokens = static_cast<int>(member.state->layout().size()) - member.state->length();
    return tokens == 1 + member.drafts && std::ssize(member.outputs) == tokens &&
           std::ranges::adjacent_find(member.outputs, std::greater_equal()) == member.outputs.end();
  };
  return text_tokens_.size() == embeddings_.size() && std::ranges::all_of(members_, decodes);
}

int ModelRunner::candidates_wanted() const {
  int most = 0;
  for (const Member& member : members_) most = std::max(most, member.outputs.empty() ? 0 : member.candidates);
  return most;
}

std::vector<PassOutput> ModelRunner::run(Output output, const std::stop_token& stop) {
  const Decoder& decoder = model_.network.decoder;
  ForwardBatch batch = make_batch();
  batch.requires_finite =
      model_.info.uses_gpu && std::ranges::any_of(members_, [](const Member& member) {
        return std::ssize(member.state->layout()) - member.state->length() > 1 + member.drafts;
      });
  if (!text_tokens_.empty()) sources_.front() = decoder.embed(text_tokens_, text_variants_);
  const int parts = std::ranges::max(sources_, {}, &Tensor::columns).columns / decoder.width();
  for (int part = 1; part < parts; ++part) batch.deepstack.push_back(gather_embeddings(part));
  batch.embeddings = gather_embeddings(0);

  Logits result{decoder.forward(batch, caches_, stop)};
  if (result.all && output == Output::logits) result = decoder.logits(result.all, batch, candidates_wanted());
  if (!result.all) decoder.output_device().finish();
  return commit(batch, result);
}

std::vector<PassOutput> ModelRunner::run_uninterrupted() {
  if (!is_decode_step()) return run(Output::logits, {});
  ForwardBatch batch = make_batch();
  return commit(batch, model_.network.decoder.decode(batch, caches_, candidates_wanted()));
}

std::vector<PassOutput> ModelRunner::read_outputs(const Logits& result) const {
  Device& device = model_.network.decoder.output_device();
  const PendingRows candidates =
      result.candidates ? device.read_later(result.candidates, 0, result.candidates.rows) : PendingRows{};
  std::vector<PassOutput> outputs;
  for (int first = 0; const Member& member : members_) {
    const int count = static_cast<int>(member.outputs.size());
    if (count == 0) {
      outputs.emplace_back(0, [width = model_.info.vocabulary_size] { return HostRows{width}; });
    } else if (!candidates || member.candidates == 0) {
      outputs.emplace_back(count, device.read_later(result.all, first, count));
    } else {
      const auto read_all = [&model = model_, &device, all = result.all, first, count] {
        const auto lock = model.lock_device({});
        return device.read_later(all, first, count)();
      };
      outputs.emplace_back(count, read_all, [=] { return candidates().slice(first, count); });
    }
    first += count;
  }
  return outputs;
}

std::vector<PassOutput> ModelRunner::commit(ForwardBatch& batch, const Logits& result) {
  std::vector<PassOutput> results = read_outputs(result);
  for (auto sequence = batch.sequences.begin(); const Member& member : members_) {
    for (auto& [tokens, snapshot] : (sequence++)->snapshots)
      member.state->add_snapshot(member.state->length() + tokens, std::move(snapshot));
  }
  // Nothing throws from here on. A device may defer the copies, and drop them if the pass fails.
  for (const Member& member : members_) {
    member.state->clear_pending_copies();
    member.state->commit(static_cast<int>(member.state->layout().size()) - member.drafts);
  }
  members_.clear();
  return results;
}

}  // namespace fovea
