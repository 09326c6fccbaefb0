#include "engine/kv_sequence.h"

#include <algorithm>

#include "base/numbers.h"
#include "device/tensor.h"

namespace fovea {

int PagePool::take() {
  const std::lock_guard lock(mutex_);
  if (returned_.empty()) return unused_++;
  const int page = returned_.back();
  returned_.pop_back();
  return page;
}

void PagePool::give_back(int page) {
  const std::lock_guard lock(mutex_);
  returned_.push_back(page);
}

void KvSequence::append(const RowLayout& row) {
  if (layout_.size() == pages_.size() * kPageRows) pages_.push_back(pool_->take());
  layout_.push_back(row);
}

void KvSequence::resize(int length) {
  layout_.resize(length);
  for (; std::ssize(pages_) > divide_up(length, kPageRows); pages_.pop_back())
    pool_->give_back(pages_.back());
}

void KvSequence::restart(Variant variant) {
  resize(0);
  variant_ = variant;
}

RowLayout causal_row_after(std::span<const RowLayout> earlier) {
  return {.position = {.t = earlier.empty() ? 0 : earlier.back().position.t + 1},
          .visible = {0, static_cast<int>(earlier.size())}};
}

int last_cut(std::span<const RowLayout> layout, int limit) {
  int cut = 0;
  int reach = 0;
  for (int row = 0; row < limit; ++row) {
    reach = std::max(reach, layout[row].visible.last);
    if (reach == row) cut = row + 1;
  }
  return cut;
}

int chunk_end(std::span<const RowLayout> layout, int first, int rows) {
  int cut = first;
  int reach = 0;
  for (int row = first; row < std::ssize(layout) && (cut == first || row - first < rows); ++row) {
    reach = std::max(reach, layout[row].visible.last);
    if (reach == row) cut = row + 1;
  }
  return cut;
}

}  // namespace fovea
