#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "fovea/types/rows.h"

namespace fovea {

/// Hands out the numbers of a cache's pages. Returned pages are used again first, since they have memory
/// already.
class PagePool {
 public:
  int take();
  void give_back(int page);

 private:
  std::mutex mutex_;
  std::vector<int> returned_;
  int unused_ = 0;
};

/// The bookkeeping of one sequence in the cache: its rows and the pages that hold them.
class KvSequence {
 public:
  KvSequence(std::shared_ptr<PagePool> pool, Variant variant) : pool_(std::move(pool)), variant_(variant) {}
  ~KvSequence() { resize(0); }
  KvSequence(const KvSequence&) = delete;
  KvSequence& operator=(const KvSequence&) = delete;

  const PagePool& pool() const { return *pool_; }
  Variant variant() const { return variant_; }
  int length() const { return static_cast<int>(layout_.size()); }
  std::span<const RowLayout> layout() const { return layout_; }
  std::span<const int> pages() const { return pages_; }

  void append(const RowLayout& row);

  /// Drops the rows from `length` on, whether or not earlier rows have seen them.
  void resize(int length);

  /// Empties the sequence.
  void restart(Variant variant);

 private:
  std::shared_ptr<PagePool> pool_;
  Variant variant_;
  std::vector<RowLayout> layout_;
  std::vector<int> pages_;
};

/// The row after `earlier` that sees them all and lies one position further.
RowLayout causal_row_after(std::span<const RowLayout> earlier);

/// The last place at or before `limit` where rows can be cut: no row before it sees one after it.
int last_cut(std::span<const RowLayout> layout, int limit);

/// Where the chunk that starts at the cut `first` ends: within `rows` rows, or as soon after as a cut allows.
int chunk_end(std::span<const RowLayout> layout, int first, int rows);

}  // namespace fovea
