#include "engine/model_runner.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace fovea {
namespace {

void check_layout(const KvSequence& sequence, int first_slot) {
  if (sequence.length() == first_slot) fail("a sequence in the batch has no rows");
  for (int slot = first_slot; slot < sequence.length(); ++slot) {
    const auto& [position, visible] = sequence.layout()[slot];
    if (visible.first < 0 || visible.first > slot || visible.last < slot ||
        visible.last >= sequence.length()) {
      fail(
          "row {} cannot see rows {} to {}: it must see itself, and the sequence has {} rows after this pass",
          slot, visible.first, visible.last, sequence.length());
    }
    if (!std::isfinite(position.t + position.y + position.x))
      fail("row {} has a position that is not finite", slot);
  }
}

}  // namespace

Step::~Step() {
  for (const Member& member : members_) member.sequence->resize(member.first_slot);
}

void Step::begin(KvSequence& sequence) {
  if (std::ranges::count(members_, &sequence, &Member::sequence) > 0)
    fail("a sequence is in the batch twice");
  members_.push_back({&sequence, sequence.length()});
}

void Step::add_token(TokenId token, const RowLayout& layout) {
  add_row({0, static_cast<int>(tokens_.size())}, layout);
  tokens_.push_back(token);
}

void Step::add_embedding(const Tensor& source, int row, const RowLayout& layout) {
  if (sources_.back().data != source.data) sources_.push_back(source);
  add_row({static_cast<int>(sources_.size()) - 1, row}, layout);
}

void Step::add_row(RowRef source, const RowLayout& layout) {
  KvSequence& sequence = *members_.back().sequence;
  if (const int length = sequence.length(); length == model_.info.context) {
    throw ContextExceeded(fmt::format("a sequence would outgrow the context of {} tokens", length),
                          length + 1);
  }
  sequence.append(layout);
  rows_.push_back(source);
}

void Step::want_output(int row) {
  Member& member = members_.back();
  const int rows = member.sequence->length() - member.first_slot;
  if (row < -rows || row >= rows) fail("cannot give logits for row {} of {}", row, rows);
  member.output_rows.push_back(row < 0 ? rows + row : row);
}

Tensor Step::embed_tokens() const {
  const Decoder& decoder = model_.network.decoder;
  std::vector<float> values(tokens_.size() * decoder.width());
  decoder.embed(tokens_, values);
  return model_.device->upload(
      TensorView::of_floats(values.data(), static_cast<int>(tokens_.size()), decoder.width()));
}

Tensor Step::gather_part(int part) {
  Device& device = *model_.device;
  const int width = model_.info.embedding_width;
  std::vector<Tensor> sources;
  for (const Tensor& source : sources_) {
    sources.push_back(source.columns > part * width ? device.columns(source, part * width, width) : Tensor{});
  }
  if (part == 0) return device.gather_rows(sources, rows_);
  const RowRef zeros{static_cast<int>(sources.size()), 0};
  sources.push_back(device.upload(TensorView::of_floats(std::vector<float>(width).data(), 1, width)));
  std::vector<RowRef> rows = rows_;
  std::ranges::replace_if(
      rows, [&](RowRef row) { return !sources[row.source]; }, zeros);
  return device.gather_rows(sources, rows);
}

std::vector<HostRows> Step::run(Output output, const std::stop_token& stop) {
  Device& device = *model_.device;
  std::vector<DecoderSequence> sequences;
  for (const auto& [sequence, first_slot, output_rows] : members_) {
    check_layout(*sequence, first_slot);
    for (const auto& [from, to] : sequence->copies()) device.copy_page(cache_, *from, *to);

    sequences.push_back({.page_tables = sequence->page_tables(),
                         .first_slot = first_slot,
                         .layout = sequence->layout().subspan(first_slot),
                         .output_rows = output_rows,
                         .variant = sequence->variant()});
  }

  const Decoder& decoder = model_.network.decoder;
  if (!tokens_.empty()) sources_.front() = embed_tokens();
  std::vector<Tensor> added;
  const int parts = std::ranges::max(sources_, {}, &Tensor::columns).columns / decoder.width();
  for (int part = 1; part < parts; ++part) added.push_back(gather_part(part));
  Tensor x = decoder.forward(device, cache_, gather_part(0), added, sequences, stop);
  if (x && output == Output::logits) x = device.linear(x, decoder.output, {});
  if (!x) device.finish();
  const HostRows all = x ? device.share(x) : HostRows{decoder.vocabulary_size()};

  std::vector<HostRows> results;
  for (int first = 0; const Member& member : members_) {
    const int count = static_cast<int>(member.output_rows.size());
    results.push_back(all.slice(first, count));
    // Only now, since a device may put the copies off, and drop them if the pass fails.
    member.sequence->forget_copies();
    first += count;
  }
  members_.clear();
  return results;
}

}  // namespace fovea
