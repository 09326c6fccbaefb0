#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <span>
#include <string>

#include "engine/state/block_pool.h"
#include "engine/state/token_keys.h"

namespace fovea {

/// The pages of earlier prompts and answers, as a tree with a node for each sheet. When it outgrows its
/// limit, the sheets that were unused for longest leave, from the ends of their sequences. Each cache salt
/// and variant has its own root.
/// A sheet takes its whole memory however few rows it adds, so beyond a small allowance, the cache keeps only
/// twice as many sheets as its distinct rows would fill.
class PrefixCache {
 public:
  PrefixCache(const PagePool& pool, std::size_t page_bytes, std::size_t max_bytes)
      : pool_(pool), page_bytes_(page_bytes), max_bytes_(max_bytes) {}

  /// The most rows that can be reused. The last row of `layout` never is, since its logits are needed.
  Prefix find(const RowKeys& keys, std::span<const RowLayout> layout, Variant variant);

  /// Short of memory, it keeps only the first sheets, or none.
  void insert(const RowKeys& keys, const Prefix& prefix, Variant variant);

  /// False if the cache is empty.
  bool drop_oldest();

  int pages() const;
  /// Those that nothing else holds.
  int idle_pages() const;

  /// With the keys, which count towards the limit.
  std::size_t bytes() const { return bytes_; }

 private:
  struct Node {
    std::string id;
    Sheet sheet;
    std::list<const std::string*>::iterator age;
  };
  /// A key is the parent's id and then the sheet's rows, so the best match is beside where a key would go.
  using Nodes = std::map<std::string, Node>;

  struct Match {
    Nodes::iterator node;
    int rows = 0;
  };

  Match best_match(const std::string& key);
  Nodes::iterator add(std::string key, const Sheet& sheet);
  void erase(Nodes::iterator node);
  /// The rows that no sibling has too.
  int own_rows(Nodes::iterator node) const;
  /// Whether it is a leaf that no sequence uses, and whose own rows fill less than half of it.
  bool is_wasteful(Nodes::iterator node) const;
  void drop_wasteful();
  void mark_used(std::span<const Nodes::iterator> path);
  int usable_rows(const Prefix& prefix, std::span<const RowLayout> layout) const;
  std::size_t bytes_of(const Nodes::value_type& node) const;

  const PagePool& pool_;
  std::size_t page_bytes_;
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::size_t distinct_rows_ = 0;
  std::uint64_t next_id_ = 0;
  Nodes nodes_;
  std::list<const std::string*> newest_first_;  ///< a parent always comes before its children
};

}  // namespace fovea
