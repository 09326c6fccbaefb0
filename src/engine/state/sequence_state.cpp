#include "engine/state/sequence_state.h"

#include <algorithm>

#include "base/numbers.h"
#include "device/tensor.h"

namespace fovea {

std::vector<std::vector<int>> KvSequence::page_tables() const {
  std::vector<std::vector<int>> tables(pool_->groups());
  for (const Sheet& sheet : sheets_) {
    for (int group = 0; group < pool_->groups(); ++group)
      tables[group].push_back(sheet[group] ? *sheet[group] : -1);
  }
  return tables;
}

template <typename Visit>
void KvSequence::for_missing_pages(int end, int total, const Visit& visit) const {
  const int tail = length() / kKvBlockSize;
  for (int group = 0; group < pool_->groups(); ++group) {
    const int sheets = divide_up(pool_->windows()[group] > 0 ? end : total, kKvBlockSize);
    for (int sheet = tail; sheet < sheets; ++sheet) {
      const long holders = sheet < std::ssize(sheets_) ? sheets_[sheet][group].use_count() : 0;
      if (holders == 0 || (sheet == tail && tail_is_borrowed_ && holders > 1)) visit(sheet, group);
    }
  }
}

int KvSequence::pages_to_reserve(int end, int total) const {
  int count = 0;
  for_missing_pages(end, total, [&](int, int) { ++count; });
  return count;
}

void KvSequence::reserve(int end, int total) {
  for_missing_pages(end, total, [&](int sheet, int group) {
    if (sheet >= std::ssize(sheets_)) sheets_.resize(sheet + 1, Sheet(pool_->groups()));
    Page fresh = pool_->take();
    if (sheets_[sheet][group]) copies_.push_back({sheets_[sheet][group], fresh});
    sheets_[sheet][group] = std::move(fresh);
  });
  tail_is_borrowed_ = false;
}

void KvSequence::append(const RowLayout& row) {
  if (length() % kKvBlockSize == 0) reserve(length() + 1, length() + 1);
  layout_.push_back(row);
}

void KvSequence::resize(int length) {
  layout_.resize(length);
  sheets_.resize(divide_up(length, kKvBlockSize));
}

void KvSequence::slide_windows(int row) {
  for (int group = 0; group < pool_->groups(); ++group) {
    for (int sheet = 0; sheet < pool_->first_needed_sheet(group, row); ++sheet) sheets_[sheet][group].reset();
  }
}

Prefix KvSequence::share() const {
  Prefix prefix{length(), {sheets_.begin(), sheets_.begin() + divide_up(length(), kKvBlockSize)}};
  // Until a copy is made, the rows are only in its original.
  for (const Copy& copy : copies_) std::ranges::replace(prefix.sheets.back(), copy.to, copy.from);
  return prefix;
}

void KvSequence::adopt(Prefix prefix, std::span<const RowLayout> layout, Variant variant) {
  layout_.assign(layout.begin(), layout.begin() + prefix.rows);
  sheets_ = std::move(prefix.sheets);
  variant_ = variant;
  tail_is_borrowed_ = true;
  copies_.clear();
}

}  // namespace fovea
