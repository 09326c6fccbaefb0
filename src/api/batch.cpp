#include "fovea/batch.h"

#include "base/error.h"
#include "engine/engine.h"
#include "engine/model_runner.h"
#include "engine/state/token_layout.h"
#include "fovea/model.h"

namespace fovea {

struct Sequence::State : SequenceState {
  using SequenceState::SequenceState;
};

namespace {

void add_segment(ModelRunner& runner, const SequenceState& sequence, const Segment& segment, Engine& engine) {
  const LoadedModel& model = engine.model;
  const auto* tokens = std::get_if<std::vector<TokenId>>(&segment.rows);
  Tensor embeddings;
  if (const auto* rows = std::get_if<Rows>(&segment.rows)) {
    const int width = rows->width == model.info.image_row_width ? rows->width : model.info.embedding_width;
    if (rows->width != width || rows->values.size() % width != 0) {
      fail("embeddings must be whole rows of {}; got {} values in rows of {}", width, rows->values.size(),
           rows->width);
    }
    embeddings = model.network.decoder.input_device().upload(view_of(*rows));
  }
  const int count = tokens != nullptr ? static_cast<int>(tokens->size()) : embeddings.rows;
  if (!segment.layout.empty() && std::ssize(segment.layout) != count) {
    fail("a segment of {} rows has a layout of {}", count, segment.layout.size());
  }
  const int length = std::min(static_cast<int>(sequence.layout().size()) + count, model.info.context);
  engine.scheduler.make_room(sequence.bytes_to_reserve(length, length));
  for (int row = 0; row < count; ++row) {
    const RowLayout layout =
        segment.layout.empty() ? next_causal_layout(sequence.layout()) : segment.layout[row];
    if (tokens != nullptr) {
      runner.add_token((*tokens)[row], layout);
    } else {
      runner.add_embedding(embeddings, row, layout);
    }
  }
}

}  // namespace

Sequence::Sequence(std::unique_ptr<State> state) : state_(std::move(state)) {}
Sequence::Sequence(Sequence&&) noexcept = default;
Sequence& Sequence::operator=(Sequence&&) noexcept = default;
Sequence::~Sequence() = default;

int Sequence::length() const {
  return state_ ? state_->length() : 0;
}

void Sequence::truncate(int length) {
  if (length < 0 || length > this->length()) fail("cannot truncate {} rows to {}", this->length(), length);
  if (!state_) return;
  const int restorable = state_->fork().last_restorable(length, state_->pool(), state_->layout());
  if (restorable != length) {
    fail("cannot truncate to {} rows, inside the {} that starts at row {}", length,
         state_->pool().recurrent_bytes() > 0 ? "recurrent state" : "bidirectional span", restorable);
  }
  state_->truncate(length);
}

Sequence Model::new_sequence(Variant variant) {
  variant.adapter_scales = engine_->model.adapter_scales(std::move(variant.adapter_scales));
  return Sequence(std::make_unique<Sequence::State>(engine_->scheduler.block_pool(), std::move(variant)));
}

std::vector<Rows> Model::forward(const std::vector<BatchItem>& batch, const std::stop_token& stop) {
  if (batch.empty()) return {};
  const auto device = engine_->model.lock_device(stop);
  ModelRunner runner(engine_->model, engine_->batcher.caches());
  for (const BatchItem& item : batch) {
    SequenceState* sequence = item.sequence != nullptr ? item.sequence->state_.get() : nullptr;
    if (sequence == nullptr || &sequence->pool() != engine_->scheduler.block_pool().get()) {
      fail("every item of a batch needs a sequence that this model made");
    }
    runner.add_sequence(*sequence);
    for (const Segment& segment : item.segments) add_segment(runner, *sequence, segment, *engine_);

    for (const int row : item.logit_rows) runner.want_output(row);
  }
  std::vector<Rows> logits;
  for (const PassOutput& output : runner.run(Output::logits, stop)) logits.push_back(output.rows().copy());
  return logits;
}

}  // namespace fovea
