#include "fovea/batch.h"

#include "base/error.h"
#include "engine/engine.h"
#include "engine/state/token_layout.h"
#include "engine/model_runner.h"
#include "fovea/model.h"

namespace fovea {

struct Sequence::State : KvSequence {
  using KvSequence::KvSequence;
};

namespace {

void add_segment(Step& step, const KvSequence& sequence, const Segment& segment, const LoadedModel& model) {
  const auto* tokens = std::get_if<std::vector<TokenId>>(&segment.rows);
  Tensor embeddings;
  if (const auto* rows = std::get_if<Rows>(&segment.rows)) {
    const int width = rows->width == model.info.image_row_width ? rows->width : model.info.embedding_width;
    if (rows->width != width || rows->values.size() % width != 0) {
      fail("embeddings must be whole rows of {}; got {} values in rows of {}", width, rows->values.size(),
           rows->width);
    }
    embeddings = model.device->upload(view_of(*rows));
  }
  const int count = tokens != nullptr ? static_cast<int>(tokens->size()) : embeddings.rows;
  if (!segment.layout.empty() && std::ssize(segment.layout) != count) {
    fail("a segment of {} rows has a layout of {}", count, segment.layout.size());
  }
  for (int row = 0; row < count; ++row) {
    const RowLayout layout =
        segment.layout.empty() ? causal_row_after(sequence.layout()) : segment.layout[row];
    if (tokens != nullptr) {
      step.add_token((*tokens)[row], layout);
    } else {
      step.add_embedding(embeddings, row, layout);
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
  if (const int cut = last_cut(state_->layout(), length); cut != length) {
    fail("cannot truncate to {} rows, inside the bidirectional span that starts at row {}", length, cut);
  }
  state_->resize(length);
}

Sequence Model::new_sequence(Variant variant) {
  return Sequence(std::make_unique<Sequence::State>(engine_->scheduler.pages(), variant));
}

std::vector<Rows> Model::forward(const std::vector<BatchItem>& batch, const std::stop_token& stop) {
  if (batch.empty()) return {};
  const Turns::Long turn(engine_->turns, stop);
  Step step(engine_->model, engine_->cache);
  for (const BatchItem& item : batch) {
    KvSequence* sequence = item.sequence != nullptr ? item.sequence->state_.get() : nullptr;
    if (sequence == nullptr || &sequence->pool() != engine_->scheduler.pages().get()) {
      fail("every item of a batch needs a sequence that this model made");
    }
    step.begin(*sequence);
    for (const Segment& segment : item.segments) add_segment(step, *sequence, segment, engine_->model);

    for (const int row : item.logit_rows) step.want_output(row);
  }
  std::vector<Rows> logits;
  for (const HostRows& rows : step.run(Output::logits, stop)) logits.push_back(rows.copy());
  return logits;
}

}  // namespace fovea
