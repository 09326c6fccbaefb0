#include "documents/layer/gutters.h"

#include <cmath>
#include <map>

#include "documents/markup/text.h"
#include "documents/tidy/letters.h"
#include "documents/tidy/tidy.h"

namespace fovea::documents::layer {
namespace {

void add_strip(Gutter& gutter, const Strip& strip) {
  Area left, right;
  for (const Item* item : strip.items) (item->area().x() < gutter.left ? left : right).add(item->area());
  gutter.height_on_left += std::max(left.height(), 0.0F);
  gutter.height_on_right += std::max(right.height(), 0.0F);
  ++gutter.end;
}

float weight_of(const Gutter& gutter) {
  return std::min(gutter.height_on_left, gutter.height_on_right);
}

/// What lies on one side of a gutter.
struct Side {
  Words words;
  std::vector<Line> lines;
  Area area;
  float known_height = 0;  ///< of its tables and figures

  /// Most lines have several words and no wide gap, and fill the column.
  bool is_prose(const Sheet& sheet, bool is_left) const {
    std::vector<float> widths;
    for (const Line& line : lines) {
      const std::vector<Line> phrases = phrases_of(line, sheet, 1.4F);
      const Line& nearest = is_left ? phrases.back() : phrases.front();
      if (count_words(nearest.words) >= 4 && nearest.area.width() > 9 * nearest.size)
        widths.push_back(nearest.area.width());
    }
    const float full = 0.8F * quantile(widths, 0.8F);
    const auto count = std::ranges::count_if(widths, [&](float width) { return width >= full; });
    return count >= 2 && 5 * count >= 2 * std::ssize(lines);
  }

  /// The share of its lines that have a quantity standing alone.
  float quantity_share(const Sheet& sheet) const {
    return share_of([&](const Line& line) {
      return std::ranges::any_of(phrases_of(line, sheet, 0.8F),
                                 [&](const Line& phrase) { return is_quantity(string_of(phrase, sheet)); });
    });
  }

  template <typename Test>
  float share_of(Test test) const {
    return static_cast<float>(std::ranges::count_if(lines, test)) /
           static_cast<float>(std::max<std::size_t>(lines.size(), 1));
  }
};

/// The two sides of a gutter, and what they say about it.
class Sides {
 public:
  Sides(const Gutter& gutter, std::span<const Strip> strips) {
    for (const Strip& strip : strips) {
      for (const Item* item : strip.items) {
        const bool is_left = item->area().x() < gutter.left;
        Side& side = is_left ? left : right;
        side.area.add(item->area());
        side.known_height += item->known != nullptr ? item->area().height() : 0;
        for (const Word* word : item->phrase.words) {
          side.words.push_back(word);
          is_on_left_[word->order] = is_left;
        }
      }
    }
    left.lines = lines_of(left.words);
    right.lines = lines_of(right.words);
  }

  std::size_t rows() const { return std::min(left.lines.size(), right.lines.size()); }

  /// Programs write a table row by row, and text column by column.
  bool is_written_in_rows() const {
    std::size_t changes = 0;
    for (bool side = is_on_left_.begin()->second; const auto& [order, is_left] : is_on_left_)
      changes += std::exchange(side, is_left) != is_left ? 1 : 0;
    return changes >= 3 && 3 * changes >= rows();
  }

  /// The share of the shorter side's lines that have one at their level on the other side.
  float level_share() const {
    const bool is_left_shorter = left.lines.size() < right.lines.size();
    const std::vector<Line>& others = (is_left_shorter ? right : left).lines;
    return (is_left_shorter ? left : right).share_of([&](const Line& line) {
      const auto other =
          std::ranges::lower_bound(others, line.baseline - 0.3F * line.size, {}, &Line::baseline);
      return other != others.end() && other->baseline < line.baseline + 0.3F * line.size;
    });
  }

  /// Whether the file goes straight on from a line on the left to the right, as from a heading's number.
  bool has_line_across() const {
    return std::ranges::any_of(left.lines, [&](const Line& line) {
      const auto next = is_on_left_.upper_bound(line.words.back()->order);
      return next != is_on_left_.end() && !next->second &&
             std::ranges::any_of(right.lines, [&](const Line& other) {
               return other.words.front()->order == next->first &&
                      std::abs(other.baseline - line.baseline) < line.size / 3;
             });
    });
  }

  float share(bool Word::*trait) const {
    return std::min(Line{left.words}.share(trait), Line{right.words}.share(trait));
  }

  Side left;
  Side right;

 private:
  std::map<int, bool> is_on_left_;
};

/// The middle of some items in the file's order, or nothing if they have no words.
std::optional<float> usual_order(std::span<const Strip> strips, const Gutter& gutter, bool is_left) {
  std::vector<float> orders;
  for (const Strip& strip : strips) {
    for (const Item* item : strip.items) {
      const Words& words = item->known != nullptr ? item->known->words : item->phrase.words;
      if (!words.empty() && (item->area().x() < gutter.left) == is_left)
        orders.push_back(static_cast<float>(words.front()->order));
    }
  }
  return orders.empty() ? std::nullopt : std::optional(quantile(std::move(orders), 0.5F));
}

/// Two sets of columns, one above the other, look like one. A gap across both parts them if the file has all
/// that is above it first.
Division columns_or_cut(const Gutter& gutter, std::span<const Strip> strips, float em, bool is_prose) {
  constexpr std::size_t kMostGapsTried = 8;
  std::vector<std::pair<float, std::size_t>> gaps;
  for (std::size_t i = gutter.first + 1; i < gutter.end; ++i) {
    if (const float gap = strips[i].area.top - strips[i - 1].area.bottom; gap > 1.2F * em)
      gaps.emplace_back(gap, i);
  }
  std::ranges::sort(gaps, std::greater());
  gaps.resize(std::min(gaps.size(), kMostGapsTried));
  for (const auto& [gap, at] : gaps) {
    const auto above = strips.subspan(gutter.first, at - gutter.first),
               below = strips.subspan(at, gutter.end - at);
    const auto upper_right = usual_order(above, gutter, false), lower_left = usual_order(below, gutter, true);
    const auto upper_left = usual_order(above, gutter, true), lower_right = usual_order(below, gutter, false);
    const bool is_in_order = upper_right && lower_left && *upper_right < *lower_left &&
                             (!upper_left || !lower_right || *upper_left < *lower_right);
    if (is_prose ? is_in_order && (upper_left || gap > 2 * em) : is_in_order || gap > 3 * em)
      return {Division::Kind::cut, at};
  }
  return {Division::Kind::columns, gutter.first, gutter.end};
}

/// As in the margin of a transcript or a manuscript.
bool are_line_numbers(const std::vector<Line>& lines) {
  constexpr std::size_t kFewest = 10;
  int last = -1;
  return lines.size() >= kFewest && std::ranges::all_of(lines, [&](const Line& line) {
           const std::string& text = line.words.front()->text;
           if (line.words.size() > 1 || text.find_first_not_of(markup::kDigits) != markup::kNowhere)
             return false;
           const int before = std::exchange(last, markup::number_up_to(text, 1'000'000));
           return before < 0 || last == before + 1;
         });
}

bool ends_in_colon(const Line& line) {
  return letters::is_one_of(letters::last_of(line.words.back()->text), U":：");
}

}  // namespace

std::vector<Strip> strips_of(Items items) {
  std::ranges::stable_sort(items, {}, [](const Item* item) { return item->area().top; });
  std::vector<Strip> strips;
  for (const Item* item : items) {
    if (strips.empty() || item->area().top >= strips.back().area.bottom) strips.emplace_back();
    strips.back().items.push_back(item);
    strips.back().area.add(item->area());
  }
  for (Strip& strip : strips)
    std::ranges::stable_sort(strip.items, {}, [](const Item* item) { return item->area().left; });
  return strips;
}

std::vector<Gutter> gutters_of(std::span<const Strip> strips) {
  constexpr std::size_t kMostOpen = 200;
  std::vector<float> sizes;
  for (const Strip& strip : strips) {
    for (const Item* item : strip.items) sizes.push_back(item->known != nullptr ? 10 : item->phrase.size);
  }
  const float narrowest = 0.6F * quantile(sizes, 0.5F);
  std::vector<Gutter> open, closed;
  for (std::size_t index = 0; index < strips.size(); ++index) {
    std::vector<std::pair<float, float>> gaps;
    float reach = -kFar;
    for (const Item* item : strips[index].items) {
      if (item->area().left - reach >= narrowest) gaps.emplace_back(reach, item->area().left);
      reach = std::max(reach, item->area().right);
    }
    gaps.emplace_back(reach, kFar);

    // Of two gutters with the same sides, the one that began higher stays.
    open.push_back({-kFar, kFar, index, index});
    std::vector<Gutter> next;
    for (const Gutter& gutter : open) {
      bool goes_on = false;
      for (const auto& [from, to] : gaps) {
        Gutter part = gutter;
        part.left = std::max(part.left, from);
        part.right = std::min(part.right, to);
        if (part.right - part.left < narrowest) continue;
        goes_on = goes_on || part.right - part.left > (gutter.right - gutter.left) / 2;
        const auto is_alike = [&](const Gutter& other) {
          return other.left < part.left + narrowest && other.right > part.right - narrowest;
        };
        if (next.size() == kMostOpen || std::ranges::any_of(next, is_alike)) continue;
        add_strip(part, strips[index]);
        next.push_back(part);
      }
      if (!goes_on && weight_of(gutter) > 0) closed.push_back(gutter);
    }
    open = std::move(next);
  }
  std::ranges::copy_if(open, std::back_inserter(closed),
                       [](const Gutter& gutter) { return weight_of(gutter) > 0; });
  std::ranges::stable_sort(closed, std::greater(), [](const Gutter& gutter) {
    return std::pair(std::round(weight_of(gutter) / 4), gutter.right - gutter.left);
  });
  return closed;
}

bool is_parted(const Strip& strip, const Gutter& gutter) {
  return strip.area.left < gutter.left + 0.01F && strip.area.right > gutter.right - 0.01F;
}

Division division_at(const Gutter& gutter, std::span<const Strip> strips, const Sheet& sheet) {
  const Sides sides(gutter, strips.subspan(gutter.first, gutter.end - gutter.first));
  const Side &left = sides.left, &right = sides.right;
  if (sides.rows() == 0) return columns_or_cut(gutter, strips, sheet.body.size, false);

  const float em = std::min(left.lines[left.lines.size() / 2].size, right.lines[right.lines.size() / 2].size);
  const float width = (gutter.right - gutter.left) / em, level = sides.level_share();
  const bool is_left_prose = left.is_prose(sheet, true), is_right_prose = right.is_prose(sheet, false);
  const bool is_in_rows = sides.is_written_in_rows();
  const float quantities = std::max(left.quantity_share(sheet), right.quantity_share(sheet));
  const auto columns = [&] { return columns_or_cut(gutter, strips, em, is_left_prose && is_right_prose); };

  if (is_left_prose && is_right_prose && !(is_in_rows && quantities > 0.2F)) {
    // A file that has its columns line by line says nothing about their order.
    return is_in_rows && level > 0.9F && sides.rows() > 8
               ? Division{Division::Kind::columns, gutter.first, gutter.end}
               : columns();
  }
  if (are_line_numbers(left.lines) && right.quantity_share(sheet) < 0.2F)
    return {Division::Kind::columns, gutter.first, gutter.end};
  if (left.known_height + right.known_height > 0 && !is_in_rows) return columns();
  if (!sheet.body.is_monospaced && sides.share(&Word::is_monospaced) > 0.9F && quantities < 0.5F &&
      level > 0.9F)
    return {};
  const bool has_fields = left.share_of(ends_in_colon) > 0.5F;
  const bool has_rows =
      level > 0.8F && (has_fields || (quantities > 0.6F && !is_left_prose && !is_right_prose));
  const bool has_maths =
      Line{left.words}.share(&Word::is_maths) > 0.2F && count_words(left.words) < std::ssize(left.lines);
  if (!is_in_rows && !has_rows) {
    const bool are_blocks =
        left.lines.size() + right.lines.size() > 2 && (sides.rows() >= 3 || width > (level > 0.5F ? 2 : 1));
    const bool is_numbered_formula = has_maths && right.area.width() < 4 * em;
    const bool is_one_row = sides.rows() == 1 && !is_left_prose &&
                            (sides.has_line_across() || (left.words.size() == 1 && level == 1 && width < 2));
    if ((are_blocks && !is_numbered_formula && !is_one_row && !(has_maths && sides.rows() < 4)) ||
        (level == 0 && width > 3 && !has_maths))
      return columns();
    return {};
  }
  const auto is_equation = [](const Line& line) {
    return std::ranges::count(line.words, "=", &Word::text) > 0 && line.share(&Word::is_maths) > 0;
  };
  if (std::max(left.share_of(is_equation), right.share_of(is_equation)) > 0.4F) return {};
  if (has_maths && (quantities < 0.8F || sides.rows() < 4)) return {};
  if (sides.rows() < (width > 1.5F ? 2 : 3)) return {};
  return table_around(gutter, strips, sheet);
}

}  // namespace fovea::documents::layer
