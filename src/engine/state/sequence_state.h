#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/state/block_pool.h"
#include "fovea/types/rows.h"

namespace fovea {

/// The bookkeeping of one sequence in the cache: its rows and the pages that hold them.
/// Pages may be shared. Only the sequence that took a page adds rows to it; any other copies it first.
class KvSequence {
 public:
  struct Copy {
    Page from;
    Page to;
  };

  KvSequence(std::shared_ptr<PagePool> pool, Variant variant) : pool_(std::move(pool)), variant_(variant) {}
  KvSequence(const KvSequence&) = delete;
  KvSequence& operator=(const KvSequence&) = delete;

  const PagePool& pool() const { return *pool_; }
  Variant variant() const { return variant_; }
  int length() const { return static_cast<int>(layout_.size()); }
  std::span<const RowLayout> layout() const { return layout_; }
  bool has_pages() const { return !sheets_.empty(); }

  /// Page numbers, group by group.
  std::vector<std::vector<int>> page_tables() const;

  /// Takes pages for the rows up to `end`, and for those up to `total` in the groups that have no window.
  void reserve(int end, int total);
  int pages_to_reserve(int end, int total) const;

  /// Must be carried out before the next row is written.
  const std::vector<Copy>& copies() const { return copies_; }
  void forget_copies() { copies_.clear(); }

  /// Takes pages for the row unless they are reserved.
  void append(const RowLayout& row);

  /// Drops the rows from `length` on, whether or not earlier rows have seen them.
  void resize(int length);

  /// Frees the pages that the windows of all rows from `row` on have passed.
  void slide_windows(int row);

  /// The rows that are written, with their pages.
  Prefix share() const;

  /// Starts again from `prefix`, whose rows are the first of `layout`.
  void adopt(Prefix prefix, std::span<const RowLayout> layout, Variant variant);
  void clear() { adopt({}, {}, variant_); }

 private:
  /// Calls visit(sheet, group) for each page that reserve() would take.
  template <typename Visit>
  void for_missing_pages(int end, int total, const Visit& visit) const;

  std::shared_ptr<PagePool> pool_;
  Variant variant_;
  std::vector<RowLayout> layout_;
  std::vector<Sheet> sheets_;
  bool tail_is_borrowed_ = false;
  std::vector<Copy> copies_;
};

}  // namespace fovea
