// Where a table without a grid starts and ends.

#include <cmath>

#include "documents/layer/gutters.h"
#include "documents/tidy/letters.h"
#include "documents/tidy/tidy.h"

namespace fovea::documents::layer {
namespace {

class TableExtent {
 public:
  TableExtent(const Gutter& gutter, std::span<const Strip> strips, const Sheet& sheet)
      : gutter_(gutter), strips_(strips), sheet_(sheet), first_(gutter.first), end_(gutter.end) {
    while (first_ < end_ && !is_row(first_)) ++first_;
    while (first_ < end_ && !is_row(end_ - 1)) --end_;
    std::vector<float> gaps, sizes, stubs;
    for (std::size_t i = first_; i < end_; ++i) {
      area_.add(strips[i].area);
      if (i > first_) gaps.push_back(gap_above(i));
      if (!is_row(i)) continue;
      sizes.push_back(strips[i].items.front()->phrase.size);
      stubs.push_back(strips[i].items[1]->area().left);
    }
    usual_gap_ = quantile(gaps, 0.5F);
    em_ = quantile(sizes, 0.5F);
    second_column_ = quantile(stubs, 0.2F);
  }

  Division find() {
    if (first_ == end_) return {};
    for (std::size_t i = first_ + 1; i < end_; ++i) {
      if (is_break(i)) return {Division::Kind::cut, i};
    }
    if (end_ - first_ == 1 && area_.height() < 1.5F * em_) return {};
    for (const std::size_t body = first_;
         first_ > 0 && body - first_ < kMostHeaderLines && is_header(first_ - 1);)
      --first_;
    while (end_ < strips_.size() && is_tail(end_)) ++end_;
    return {Division::Kind::table, first_, end_};
  }

 private:
  static constexpr std::size_t kMostHeaderLines = 8;

  bool has_known(std::size_t i) const {
    return std::ranges::any_of(strips_[i].items, [](const Item* item) { return item->known != nullptr; });
  }

  bool starts_caption(std::size_t i) const {
    Words words;
    for (const Item* item : strips_[i].items)
      words.insert(words.end(), item->phrase.words.begin(), item->phrase.words.end());
    return !words.empty() && strips_[i].items.size() <= 2 && is_caption(line_of(words), sheet_);
  }

  bool is_row(std::size_t i) const {
    return strips_[i].items.size() > 1 && is_parted(strips_[i], gutter_) && !has_known(i);
  }

  float gap_above(std::size_t i) const { return strips_[i].area.top - strips_[i - 1].area.bottom; }

  bool has_rule_above(std::size_t i) const {
    return std::ranges::any_of(
        rules_between(sheet_.across, strips_[i - 1].area.bottom - 1, strips_[i].area.top + 1),
        [&](const Rule& rule) {
          return area_.shared_width({rule.from, 0, rule.to, 0}) > 0.85F * area_.width();
        });
  }

  /// A line that starts in the first column and runs on through the second.
  bool is_prose(std::size_t i) const {
    const Line& phrase = strips_[i].items.front()->phrase;
    return phrase.area.left < second_column_ - em_ && phrase.area.right > second_column_ + em_ &&
           count_words(phrase.words) >= 5;
  }

  int quantities_in(std::size_t i) const {
    return static_cast<int>(std::ranges::count_if(strips_[i].items, [&](const Item* item) {
      return item->known == nullptr && is_quantity(string_of(item->phrase, sheet_));
    }));
  }

  /// The share of the lower strip's items that lie under just one of the upper's.
  float agreement(std::size_t upper, std::size_t lower) const {
    const auto agreeing = std::ranges::count_if(strips_[lower].items, [&](const Item* item) {
      return std::ranges::count_if(strips_[upper].items, [&](const Item* other) {
               return other->area().shared_width(item->area()) > 0;
             }) == 1;
    });
    return static_cast<float>(agreeing) / static_cast<float>(strips_[lower].items.size());
  }

  /// Whether one table ends above the strip.
  bool is_break(std::size_t i) const {
    const Line& phrase = strips_[i].items.front()->phrase;
    if (has_known(i) || starts_caption(i) || (!is_row(i) && phrase.size > 1.3F * em_)) return true;
    if (!is_row(i) && !is_row(i - 1) && is_prose(i) && is_prose(i - 1) && gap_above(i - 1) > 0.7F * em_)
      return true;
    std::size_t upper = i - 1, lower = i;
    while (!is_row(upper)) --upper;
    while (!is_row(lower)) ++lower;
    const float gap = gap_above(i), shared = std::max(agreement(upper, lower), agreement(lower, upper));
    const std::size_t above = strips_[upper].items.size(), below = strips_[lower].items.size();
    const bool is_new_header = quantities_in(upper) > 0 && quantities_in(lower) == 0 && below > 2;
    // A line of headings between two rules, over other columns than those above, starts a table.
    if (i == lower && i >= first_ + 3 && i + 1 < end_ && below > 2 && below != above &&
        quantities_in(i) == 0 && quantities_in(i + 1) > 0 && has_rule_above(i) && has_rule_above(i + 1) &&
        shared < 1 && !has_rule_above(i - 1) && !has_rule_above(i - 2)) {
      return true;
    }
    if (gap > std::max(4 * em_, 1.5F * usual_gap_)) return true;
    if (gap > std::max(1.8F * em_, 1.5F * usual_gap_))
      return shared < 0.8F || is_new_header || std::min(above, below) < 3;
    // Other columns after a gap are another table.
    return gap > std::max(em_, 1.3F * usual_gap_) && is_new_header && below != above && shared < 1;
  }

  bool fits(std::size_t i) const {
    const Strip& strip = strips_[i];
    return !has_known(i) && !starts_caption(i) && strip.area.left > area_.left - 4 * em_ &&
           strip.area.right < area_.right + 4 * em_ && strip.items.front()->phrase.size < 1.3F * em_;
  }

  /// Headings that span columns cross the gutter.
  bool is_header(std::size_t i) const {
    if (!fits(i) || gap_above(i + 1) > std::max(1.6F * em_, 1.3F * usual_gap_)) return false;
    const Strip& strip = strips_[i];
    if (strip.items.size() > 1) return !is_prose(i) || quantities_in(i) > 1;
    const bool is_closed_above = has_rule_above(i + 1);
    const bool has_rule_on_top = i > 0 && has_rule_above(i);
    if (strip.area.left > second_column_ - 2 * em_) return !is_closed_above || has_rule_on_top;
    // A section's label, or the first line of a label, may stand between the header and the first row.
    return !is_prose(i) && i > 0 && strips_[i - 1].items.size() > 1 && !starts_caption(i - 1) &&
           !is_prose(i - 1) && quantities_in(i + 1) > 0 && gap_above(i) < 2 * em_;
  }

  /// The last row's further lines, or rows that cross the gutter.
  bool is_tail(std::size_t i) const {
    const Strip& strip = strips_[i];
    if (!fits(i) || gap_above(i) > std::max(0.8F * em_, 1.3F * usual_gap_)) return false;
    if (strip.items.size() > 1) return quantities_in(i) > 0 || agreement(i - 1, i) > 0.6F;
    if (i + 1 < strips_.size() && strips_[i + 1].items.size() > 2 && quantities_in(i + 1) > 1 &&
        gap_above(i + 1) < 1.5F * em_)
      return true;
    if (has_rule_above(i) || gap_above(i) > 0.6F * em_) return false;
    return strip.area.left > second_column_ - em_ ||
           (strip.area.right < second_column_ &&
            letters::is_lower(letters::first_of(strip.items.front()->phrase.words.front()->text)));
  }

  const Gutter& gutter_;
  std::span<const Strip> strips_;
  const Sheet& sheet_;
  std::size_t first_;
  std::size_t end_;
  Area area_;
  float usual_gap_ = 0;
  float em_ = 0;
  float second_column_ = 0;  ///< its left edge
};

}  // namespace

Division table_around(const Gutter& gutter, std::span<const Strip> strips, const Sheet& sheet) {
  return TableExtent(gutter, strips, sheet).find();
}

}  // namespace fovea::documents::layer
