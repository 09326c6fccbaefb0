#include "constraints/schema/char_set.h"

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
