#include <cmath>
#include <map>

#include "documents/layer/table.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

/// Most of its entries beyond the first column are quantities.
bool is_data(const TableLine& line) {
  int values = 0, quantities = 0;
  for (const Entry& entry : line.entries) {
    values += entry.first > 0 ? 1 : 0;
    quantities += entry.first > 0 && entry.is_quantity ? 1 : 0;
  }
  return quantities > 0 && 2 * quantities >= values;
}

bool is_bold(const TableLine& line) {
  return std::ranges::all_of(line.entries,
                             [](const Entry& entry) { return entry.line.share(&Word::is_bold) > 0.5F; });
}

bool is_only_a_label(const TableLine& line) {
  return line.entries.size() == 1 && line.entries.front().first == 0;
}

/// Whether rules part line `index` from the one above in all columns, or in all but an empty first one.
bool is_under_full_rule(const TableText& text, int index, const Sheet& sheet) {
  const TableLine &upper = text.lines[index - 1], &lower = text.lines[index];
  return std::ranges::all_of(text.columns, [&](const Area& column) {
    const bool is_stub = &column == text.columns.data() && !text.is_grid && text.columns.size() > 2;
    return (is_stub && upper.in_column(0) == nullptr && lower.in_column(0) != nullptr && is_data(lower)) ||
           is_ruled_between(upper, lower, column.x(), sheet);
  });
}

std::size_t most_entries(const TableText& text, int first, int end) {
  std::size_t most = 0;
  for (int i = first; i < end; ++i) most = std::max(most, text.lines[i].entries.size());
  return most;
}

/// The lines above the rule that closes the header, or 0 if no rule does.
int ruled_header_lines(const TableText& text, int first_data, const Sheet& sheet) {
  const int most_lines = text.is_grid ? 14 : 7, count = static_cast<int>(text.lines.size());
  int start = 0, end = 0;
  for (int i = 1; i < std::min(count, most_lines + 1); ++i) {
    if (!is_under_full_rule(text, i, sheet)) continue;
    // A further band belongs to the header if it divides the one above.
    const bool divides =
        most_entries(text, end, i) > most_entries(text, start, end) && i <= first_data &&
        (most_entries(text, start, end) == 1 || first_data < count || is_bold(text.lines[end]));
    if (end > 0 && !divides) break;
    start = std::exchange(end, i);
  }
  return end;
}

char32_t first_letter(const Entry& entry) {
  return letters::first_of(entry.line.words.front()->text);
}

/// Decides for each line of the body whether it goes on with the row above.
class RowFinder {
 public:
  RowFinder(const TableText& text, int first) : text_(text), lines_(std::span(text.lines).subspan(first)) {
    std::vector<float> steps;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      ++band_lines_[lines_[i].band];
      if (i > 0 && lines_[i].in_column(0) != nullptr && lines_[i].entries.size() > 1)
        steps.push_back(lines_[i].baseline - lines_[i - 1].baseline);
    }
    row_step_ = quantile(steps, 0.5F);
  }

  std::vector<int> starts() {
    std::vector<int> found;
    for (const TableLine& line : lines_) {
      if (found.empty() || !continues_row(line, *(&line - 1))) {
        found.push_back(static_cast<int>(&line - text_.lines.data()));
        row_.clear();
      }
      for (const Entry& entry : line.entries) row_[entry.first] = &entry;
    }
    return found;
  }

 private:
  const Entry* above(const Entry& entry) const {
    const auto found = row_.find(entry.first);
    return found != row_.end() ? found->second : nullptr;
  }

  /// Whether the entry's first word had no room on the line above.
  bool is_wrapped(const Entry& entry) const {
    const Entry* upper = above(entry);
    return upper == nullptr ||
           upper->line.area.width() + entry.line.words.front()->area.width() + entry.line.size / 2 >
               text_.columns[entry.first].width();
  }

  bool goes_on_with_sentence(const Entry& entry) const {
    const Entry* upper = above(entry);
    if (upper == nullptr) return false;
    const char32_t end = letters::last_of(upper->line.words.back()->text);
    return letters::is_one_of(end, U",-/&") ||
           ((letters::is_lower(first_letter(entry)) || first_letter(entry) == '(') && is_wrapped(entry));
  }

  bool continues_row(const TableLine& line, const TableLine& upper) const {
    if (line.band != upper.band) return false;
    const auto stacked = std::ranges::count_if(line.entries, [&](const Entry& entry) {
      return entry.is_quantity && above(entry) != nullptr && above(entry)->is_quantity &&
             !(text_.is_grid && first_letter(entry) == '(' && first_letter(*above(entry)) != '(');
    });
    const Entry* stub = line.in_column(0);
    // Rules part the rows if there are several, and no band has most of the lines.
    const bool are_rows_ruled =
        band_lines_.size() >= (text_.is_grid ? 2 : 3) &&
        (band_lines_.at(line.band) <= 3 || 5 * band_lines_.at(line.band) < 3 * lines_.size());
    if (stacked >= (are_rows_ruled && text_.is_grid && (stub == nullptr || is_wrapped(*stub)) &&
                            band_lines_.at(line.band) < 4
                        ? 2
                        : 1))
      return false;
    if (are_rows_ruled && text_.is_grid && !has_stacked_data(line.band)) return true;
    const float step = line.baseline - upper.baseline;
    if (step < 0.75F * line.size) return true;
    // A label of two lines has its values half-way between them.
    if (const TableLine* next = &line + 1;
        next != lines_.data() + lines_.size() && next->baseline - line.baseline < 0.75F * line.size &&
        next->entries.size() > line.entries.size() && row_.size() > line.entries.size()) {
      return false;
    }
    if (step > 1.9F * line.size) return false;
    if (step < 0.85F * row_step_ && (!is_bold(line) || is_bold(upper))) return true;
    const auto goes_on = [&](const Entry& entry) { return goes_on_with_sentence(entry); };
    const auto is_full = [&](const Entry& entry) { return is_wrapped(entry); };
    if (stub == nullptr) {
      return line.entries.size() == 1 || !is_data(line)
                 ? std::ranges::any_of(line.entries, goes_on) || line.entries.size() + 1 < row_.size() ||
                       std::ranges::all_of(line.entries, is_full)
                 : row_.size() == 1;
    }
    if (above(*stub) == nullptr) return false;
    const bool is_alone = line.entries.size() == 1 || row_.size() == 1;
    const auto is_lower = [](const Entry& entry) { return letters::is_lower(first_letter(entry)); };
    if (letters::is_upper(first_letter(*above(*stub))) && !is_bold(upper) &&
        std::ranges::all_of(line.entries, is_lower))
      return true;
    if (goes_on(*stub) && (is_alone || std::ranges::all_of(line.entries, goes_on))) return true;
    return are_rows_ruled && !has_stacked_data(line.band) && std::ranges::all_of(line.entries, is_full);
  }

  bool has_stacked_data(int band) const {
    const std::span own(std::ranges::lower_bound(lines_, band, {}, &TableLine::band), band_lines_.at(band));
    return std::ranges::count_if(
               own, [](const TableLine& line) { return is_data(line) && line.in_column(0) != nullptr; }) > 2;
  }

  const TableText& text_;
  std::span<const TableLine> lines_;
  std::map<int, std::size_t> band_lines_;
  float row_step_ = 0;
  std::map<int, const Entry*> row_;  ///< the lowest entry in each column of the open row
};

}  // namespace

bool is_ruled_between(const TableLine& upper, const TableLine& lower, float x, const Sheet& sheet) {
  return upper.band != lower.band &&
         std::ranges::any_of(rules_between(sheet.across, upper.area.y(), lower.area.y()),
                             [&](const Rule& rule) { return rule.spans(x); });
}

int count_header_lines(const TableText& text, const Sheet& sheet) {
  constexpr int kMostUnruledLines = 5;
  const std::vector<TableLine>& lines = text.lines;
  const int count = static_cast<int>(lines.size());
  const int first_data = static_cast<int>(std::ranges::find_if(lines, is_data) - lines.begin());
  if (count < 2) return 0;
  const Entry* stub = lines.front().in_column(0);
  const bool stands_out = stub == nullptr || (is_bold(lines.front()) && !is_bold(lines[1]));
  const bool is_field = stub != nullptr && stub->line.words.back()->text.ends_with(':') &&
                        lines.front().entries.size() == 2 &&
                        !lines.front().entries.back().line.words.back()->text.ends_with(':');
  if (is_field && !stands_out) return 0;
  if (const int ruled = ruled_header_lines(text, first_data, sheet); ruled > 0) {
    const auto data_lines = std::ranges::count_if(std::span(lines).first(ruled), [](const TableLine& line) {
      return is_data(line) && line.in_column(0) != nullptr;
    });
    // Numbers may head columns, but a table with a rule under every row gives no sign of that.
    const bool is_only_rule = ruled + 1 < count && lines[ruled].band == lines[ruled + 1].band;
    if (first_data > 0 ? data_lines <= 1 : stands_out || (is_only_rule && data_lines <= 1)) return ruled;
  }
  if (first_data == 0) return stands_out ? 1 : 0;
  if (first_data <= kMostUnruledLines && first_data < count) {
    int end = first_data;
    while (end > 1 && is_only_a_label(lines[end - 1])) --end;
    return end;
  }
  const std::vector<int> starts = body_row_starts(text, 0);
  return starts.size() > 1 ? starts[1] : 1;
}

std::vector<int> body_row_starts(const TableText& text, int first) {
  return RowFinder(text, first).starts();
}

}  // namespace fovea::documents::layer
