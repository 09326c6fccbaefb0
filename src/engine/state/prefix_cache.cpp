#include "engine/state/prefix_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "base/numbers.h"
#include "engine/state/token_layout.h"

namespace fovea {
namespace {

constexpr std::size_t kIdBytes = 33;

/// A letter for the variant and 128 bits of the salt's digest. A node's id is all digits.
std::string root_of(const RowKeys& keys, Variant variant) {
  return "abcd"[(variant.adapter ? 1 : 0) + (variant.long_rope ? 2 : 0)] +
         keys.salt_digest().substr(0, kIdBytes - 1);
}

/// For the sheet that starts at row `first` of `total`.
std::string node_key(std::string parent, const RowKeys& keys, int first, int total) {
  parent += keys.rows(first, std::min(kKvBlockSize, total - first));
  return parent;
}

int common_rows(std::string_view a, std::string_view b) {
  const std::size_t bytes = std::ranges::mismatch(a, b).in1 - a.begin();
  return bytes < kIdBytes ? 0 : static_cast<int>((bytes - kIdBytes) / RowKeys::kBytesPerRow);
}

}  // namespace

Prefix PrefixCache::find(const RowKeys& keys, std::span<const RowLayout> layout, Variant variant) {
  const int limit = static_cast<int>(layout.size()) - 1;
  Prefix prefix;
  std::vector<Nodes::iterator> path;
  for (std::string parent = root_of(keys, variant); prefix.rows < limit && prefix.rows % kKvBlockSize == 0;) {
    const auto [node, rows] = best_match(node_key(parent, keys, prefix.rows, limit));
    if (rows == 0) break;
    path.push_back(node);
    prefix.rows += rows;
    prefix.sheets.push_back(node->second.sheet);
    parent = node->second.id;
  }
  mark_used(path);
  prefix.rows = usable_rows(prefix, layout);
  prefix.sheets.resize(divide_up(prefix.rows, kKvBlockSize));
  return prefix;
}

/// Goes back to a cut at which every window's pages are still there.
int PrefixCache::usable_rows(const Prefix& prefix, std::span<const RowLayout> layout) const {
  for (int rows = prefix.rows;;) {
    const int cut = last_cut(layout, rows);
    rows = cut;
    for (int group = 0; group < pool_.groups(); ++group) {
      int end = divide_up(cut, kKvBlockSize);
      const int first = pool_.first_needed_sheet(group, cut);
      while (end > first && prefix.sheets[end - 1][group]) --end;
      if (end == first) continue;
      while (end > 0 && !prefix.sheets[end - 1][group]) --end;
      rows = std::min(rows, end * kKvBlockSize);
    }
    if (rows == cut) return rows;
  }
}

void PrefixCache::insert(const RowKeys& keys, const Prefix& prefix, Variant variant) {
  std::vector<Nodes::iterator> path;
  try {
    std::string parent = root_of(keys, variant);
    for (int first = 0; first < prefix.rows; first += kKvBlockSize) {
      path.push_back(add(node_key(parent, keys, first, prefix.rows), prefix.sheets[first / kKvBlockSize]));
      parent = path.back()->second.id;
    }
  } catch (const std::bad_alloc&) {
    // The sheets so far are a prefix too.
  }
  mark_used(path);
  drop_wasteful();
  while (bytes_ > max_bytes_) drop_oldest();
}

int PrefixCache::own_rows(Nodes::iterator node) const {
  const std::string& key = node->first;
  const int before = node == nodes_.begin() ? 0 : common_rows(key, std::prev(node)->first);
  const int after = std::next(node) == nodes_.end() ? 0 : common_rows(key, std::next(node)->first);
  return static_cast<int>((key.size() - kIdBytes) / RowKeys::kBytesPerRow) - std::max(before, after);
}

bool PrefixCache::is_wasteful(Nodes::iterator node) const {
  if (own_rows(node) >= kKvBlockSize / 2) return false;
  if (std::ranges::any_of(node->second.sheet, [](const Page& page) { return page.use_count() > 1; }))
    return false;
  const auto child = nodes_.lower_bound(node->second.id);
  return child == nodes_.end() || !child->first.starts_with(node->second.id);
}

void PrefixCache::drop_wasteful() {
  constexpr std::size_t kAllowedBytes = 32 << 20;
  constexpr std::size_t kAllowedSheets = 4;
  const std::size_t allowance = std::max(kAllowedSheets, kAllowedBytes / (page_bytes_ * pool_.groups()));
  // From the oldest on, so a parent is looked at after its children.
  for (auto older = newest_first_.end();
       older != newest_first_.begin() && nodes_.size() > allowance + 2 * distinct_rows_ / kKvBlockSize;) {
    const auto node = nodes_.find(**std::prev(older));
    if (is_wasteful(node)) {
      erase(node);
    } else {
      --older;
    }
  }
}

PrefixCache::Nodes::iterator PrefixCache::add(std::string key, const Sheet& sheet) {
  auto node = nodes_.lower_bound(key);
  if (node != nodes_.end() && node->first == key) {
    // Equal rows have equal bits, so it does not matter whose pages fill the gaps.
    bytes_ -= bytes_of(*node);
    for (int group = 0; group < pool_.groups(); ++group) {
      if (!node->second.sheet[group]) node->second.sheet[group] = sheet[group];
    }
    bytes_ += bytes_of(*node);
    return node;
  }
  if (node != nodes_.end() && node->first.starts_with(key)) return node;
  if (node != nodes_.begin() && key.starts_with(std::prev(node)->first)) erase(std::prev(node));

  std::list<const std::string*> age(1);
  node = nodes_.emplace_hint(node, std::move(key),
                             Node{fmt::format("{:0{}}", next_id_++, kIdBytes), sheet, age.begin()});
  age.front() = &node->first;
  newest_first_.splice(newest_first_.end(), age);
  distinct_rows_ += own_rows(node);
  bytes_ += bytes_of(*node);
  return node;
}

bool PrefixCache::drop_oldest() {
  if (nodes_.empty()) return false;
  erase(nodes_.find(*newest_first_.back()));
  return true;
}

int PrefixCache::pages() const {
  long count = 0;
  for (const auto& [key, node] : nodes_)
    count += std::ssize(node.sheet) - std::ranges::count(node.sheet, nullptr);
  return static_cast<int>(count);
}

int PrefixCache::idle_pages() const {
  long count = 0;
  for (const auto& [key, node] : nodes_) count += std::ranges::count(node.sheet, 1, &Page::use_count);
  return static_cast<int>(count);
}

PrefixCache::Match PrefixCache::best_match(const std::string& key) {
  const auto after = nodes_.lower_bound(key);
  Match best{after, after == nodes_.end() ? 0 : common_rows(key, after->first)};
  if (after == nodes_.begin()) return best;
  const Match before{std::prev(after), common_rows(key, std::prev(after)->first)};
  return before.rows > best.rows ? before : best;
}

void PrefixCache::erase(Nodes::iterator node) {
  bytes_ -= bytes_of(*node);
  distinct_rows_ -= own_rows(node);
  newest_first_.erase(node->second.age);
  nodes_.erase(node);
}

void PrefixCache::mark_used(std::span<const Nodes::iterator> path) {
  for (auto node = path.rbegin(); node != path.rend(); ++node) {
    newest_first_.splice(newest_first_.begin(), newest_first_, (*node)->second.age);
  }
}

std::size_t PrefixCache::bytes_of(const Nodes::value_type& node) const {
  const Sheet& sheet = node.second.sheet;
  return node.first.capacity() + page_bytes_ * (sheet.size() - std::ranges::count(sheet, nullptr));
}

}  // namespace fovea
