#include <cmath>

#include "documents/layer/gutters.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

/// Justified text has wide spaces, which may line up by chance. They are all equal, and between plain words.
bool is_stretched_space(const Line& line, std::size_t at) {
  const Words& words = line.words;
  const auto gap = [&](std::size_t i) { return words[i]->area.left - words[i - 1]->area.right; };
  if (gap(at) > 2.5F * line.size || words[at]->order != words[at - 1]->order + 1) return false;
  int equal = 0, small_letters = 0;
  for (std::size_t i = std::max<std::size_t>(at, 3) - 2; i < std::min(at + 3, words.size()); ++i) {
    if (std::abs(gap(i) - gap(at)) > 0.04F * line.size) continue;
    ++equal;
    small_letters +=
        letters::is_lower(letters::first_of(words[i]->text)) && count_words({words[i]}) > 0 ? 1 : 0;
  }
  return equal >= 2 && small_letters >= 1 && count_words({words[at - 1], words[at]}) > 0;
}

std::vector<Item> items_of(const Words& words, std::vector<Region>& known, const Sheet& sheet) {
  std::vector<Item> items;
  for (const Line& line : lines_of(words)) {
    std::size_t at = 0;
    for (Line& phrase : phrases_of(line, sheet, 0.55F)) {
      if (const std::size_t start = std::exchange(at, at + phrase.words.size());
          start > 0 && is_stretched_space(line, start)) {
        Line& open = items.back().phrase;
        open.words.insert(open.words.end(), phrase.words.begin(), phrase.words.end());
        open.area.add(phrase.area);
      } else {
        items.push_back({std::move(phrase)});
      }
    }
  }
  // A picture's margin often reaches a little into the text around it.
  for (Region& region : known)
    items.push_back(
        {{.area = region.area.grown(-std::min({4.0F, region.area.width() / 4, region.area.height() / 4}))},
         &region});
  return items;
}

Items items_in(std::span<const Strip> strips) {
  Items items;
  for (const Strip& strip : strips) items.insert(items.end(), strip.items.begin(), strip.items.end());
  return items;
}

Words words_in(const Items& items) {
  Words words;
  for (const Item* item : items)
    words.insert(words.end(), item->phrase.words.begin(), item->phrase.words.end());
  return words;
}

/// A form's fields line up by chance, for a few rows and with many holes.
bool is_regular(const Table& table) {
  const auto filled =
      std::ranges::count_if(table.cells, [](const TableCell& cell) { return !cell.words.empty(); });
  return table.rows >= 2 && table.columns >= 2 &&
         4 * filled > (table.rows > 4 || filled > 12 ? 1 : 3) * std::ssize(table.cells);
}

class Divider {
 public:
  explicit Divider(const Sheet& sheet) : sheet_(sheet) {}

  void divide(Items items, int depth) {
    // Beyond these, the rest is read line by line, so that no page takes quadratic time.
    constexpr int kDeepest = 400;
    constexpr std::size_t kMostGuttersTried = 40, kMostWork = 400'000;
    const std::size_t count = items.size();
    const std::vector<Strip> strips = strips_of(std::move(items));
    std::vector<Gutter> gutters =
        depth < kDeepest && (work_ += count) < kMostWork ? gutters_of(strips) : std::vector<Gutter>();
    gutters.resize(std::min(gutters.size(), kMostGuttersTried));
    for (const Gutter& gutter : gutters) {
      if (apply(division_at(gutter, strips, sheet_), gutter, strips, depth + 1)) return;
    }
    Items text;
    for (const Strip& strip : strips) {
      for (const Item* item : strip.items) {
        if (item->known == nullptr) continue;
        add_flow(words_in(std::exchange(text, {})));
        regions.push_back(std::move(*item->known));
      }
      text.insert(text.end(), strip.items.begin(), strip.items.end());
    }
    add_flow(words_in(text));
  }

  std::vector<Region> regions;

 private:
  bool apply(const Division& division, const Gutter& gutter, std::span<const Strip> strips, int depth) {
    using enum Division::Kind;
    if (division.kind == none) return false;
    const std::size_t end = division.kind == cut ? division.first : division.end;
    Items middle = items_in(strips.subspan(division.first, end - division.first));
    Region found;
    if (division.kind == table) {
      found = {Region::Kind::table, words_in(middle)};
      found.area = area_of(found.words);
      found.table = table_of(found.words, found.area, sheet_);
      if (!is_regular(found.table)) return false;
    }
    divide(items_in(strips.first(division.first)), depth);
    if (division.kind == table) regions.push_back(std::move(found));
    if (division.kind == columns) {
      const auto right = std::stable_partition(
          middle.begin(), middle.end(), [&](const Item* item) { return item->area().x() < gutter.left; });
      divide({middle.begin(), right}, depth);
      divide({right, middle.end()}, depth);
    }
    divide(items_in(strips.subspan(end)), depth);
    return true;
  }

  /// A division may fall within a paragraph, as where text runs around a figure.
  void add_flow(const Words& words) {
    if (words.empty()) return;
    const Area area = area_of(words);
    const Region* last = regions.empty() ? nullptr : &regions.back();
    const float gap = last != nullptr ? area.top - last->area.bottom : -1;
    if (gap < 0 || gap > words.front()->size || last->kind != Region::Kind::flow ||
        area.shared_width(last->area) < 0.8F * std::min(area.width(), last->area.width())) {
      regions.emplace_back();
    }
    regions.back().words.insert(regions.back().words.end(), words.begin(), words.end());
    regions.back().area.add(area);
  }

  const Sheet& sheet_;
  std::size_t work_ = 0;
};

}  // namespace

std::vector<Region> in_reading_order(const Words& words, std::vector<Region> known, const Sheet& sheet) {
  const std::vector<Item> items = items_of(words, known, sheet);
  Items all;
  for (const Item& item : items) all.push_back(&item);
  Divider divider(sheet);
  divider.divide(std::move(all), 0);
  return std::move(divider.regions);
}

}  // namespace fovea::documents::layer
