#include "text/schema/char_set.h"

#include <utf8proc.h>

#include <algorithm>

namespace fovea::schema {
namespace {

struct CategoryRun {
  grammar::CharRange range;
  std::string_view name;
};

std::vector<CategoryRun> category_runs() {
  std::vector<CategoryRun> runs;
  int previous = -1;
  for (char32_t code = 0; code <= kLastCode; ++code) {
    const auto point = static_cast<utf8proc_int32_t>(code);
    const int category = utf8proc_category(point);
    if (category != previous) runs.push_back({{code, code}, utf8proc_category_string(point)});
    runs.back().range.last = code;
    previous = category;
  }
  return runs;
}

}  // namespace

CharSet united(CharSet ranges) {
  std::ranges::sort(ranges, {}, &grammar::CharRange::first);
  CharSet set;
  for (const grammar::CharRange range : ranges) {
    if (set.empty() || range.first > set.back().last + 1) set.push_back(range);
    set.back().last = std::max(set.back().last, range.last);
  }
  return set;
}

CharSet inverted(const CharSet& set) {
  CharSet gaps;
  char32_t next = 0;
  for (const grammar::CharRange range : set) {
    if (range.first > next) gaps.push_back({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= kLastCode) gaps.push_back({next, kLastCode});
  return gaps;
}

CharSet without(const CharSet& set, const CharSet& removed) {
  CharSet outside = inverted(set);
  outside.insert(outside.end(), removed.begin(), removed.end());
  return inverted(united(std::move(outside)));
}

bool holds(const CharSet& set, char32_t code) {
  const auto range = std::ranges::lower_bound(set, code, {}, &grammar::CharRange::last);
  return range != set.end() && range->first <= code;
}

std::optional<CharSet> general_category(std::string_view name) {
  static const std::vector<CategoryRun> runs = category_runs();
  CharSet ranges;
  for (const CategoryRun& run : runs) {
    if (run.name.starts_with(name)) ranges.push_back(run.range);
  }
  if (name.empty() || ranges.empty()) return std::nullopt;
  return united(std::move(ranges));
}

}  // namespace fovea::schema
