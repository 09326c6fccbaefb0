#include "documents/layer/table.h"

#include <cmath>
#include <map>

#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

bool is_ruled_at(const ColumnEdge& edge, float y, const Sheet& sheet) {
  constexpr float kReach = 3.5F;
  return edge.is_ruled && std::ranges::any_of(rules_between(sheet.down, edge.x - kReach, edge.x + kReach),
                                              [&](const Rule& rule) { return rule.spans(y); });
}

/// Gives entries the columns that they stand for, beyond those that their letters reach.
class SpanFinder {
 public:
  SpanFinder(TableText& text, const Sheet& sheet) : text_(text), sheet_(sheet) {}

  void widen(int index, bool is_header, bool has_header_below) {
    TableLine& line = text_.lines[index];
    for (std::size_t i = 0; i < line.entries.size(); ++i) {
      Entry& entry = line.entries[i];
      while (is_header && i + 1 < line.entries.size() && shares_box(entry, line.entries[i + 1])) {
        const auto next = line.entries.begin() + static_cast<std::ptrdiff_t>(i) + 1;
        entry.line.words.insert(entry.line.words.end(), next->line.words.begin(), next->line.words.end());
        entry.line = line_of(std::move(entry.line.words));
        entry.last = next->last;
        line.entries.erase(next);
      }
      const Range free{i > 0 ? line.entries[i - 1].last + 1 : 0,
                       i + 1 < line.entries.size() ? line.entries[i + 1].first - 1 : last_column()};
      const Range boxed = between_rules(entry);
      std::optional<Range> range;
      if (has_header_below) range = over_short_rule(index, entry);
      if (!range && (text_.is_grid || is_header) && is_merged_cell(index, entry, boxed, is_header))
        range = boxed;
      if (!range && has_header_below)
        range =
            centred(index, entry, {std::max(free.first, boxed.first), std::min(free.second, boxed.second)});
      if (range && range->first >= free.first && range->second <= free.second)
        std::tie(entry.first, entry.last) = *range;
    }
  }

 private:
  using Range = std::pair<int, int>;

  int last_column() const { return static_cast<int>(text_.edges.size()); }

  Range between_rules(const Entry& entry) const {
    Range range{entry.first, entry.last};
    const float y = entry.line.area.y();
    while (range.first > 0 && !is_ruled_at(text_.edges[range.first - 1], y, sheet_)) --range.first;
    while (range.second < last_column() && !is_ruled_at(text_.edges[range.second], y, sheet_)) ++range.second;
    return range;
  }

  /// Whether two phrases close together are in one merged cell of a grid.
  bool shares_box(const Entry& entry, const Entry& next) const {
    const Range box = between_rules(entry);
    return text_.is_grid && next.last <= box.second && box != Range{0, last_column()} &&
           text_.edges[entry.last].is_ruled &&
           next.line.area.left - entry.line.area.right < 1.5F * entry.line.size;
  }

  /// Whether the rules around the entry enclose nothing else, and it is not just a cell among empty ones.
  bool is_merged_cell(int index, const Entry& entry, Range box, bool is_header) const {
    const auto inner = std::span(text_.edges).subspan(box.first, box.second - box.first);
    const bool is_open = box == Range{0, last_column()};
    if (std::ranges::all_of(inner, &ColumnEdge::is_ruled)) return is_header || !is_open || !entry.is_quantity;
    const Area span = span_of(box);
    return is_header && !is_open && index == 0 && std::abs(span.x() - entry.line.area.x()) < entry.line.size;
  }

  /// A rule under a group's heading shows which columns it has.
  std::optional<Range> over_short_rule(int index, const Entry& entry) const {
    const TableLine& line = text_.lines[index];
    if (text_.is_grid) return std::nullopt;
    for (const Rule& rule : rules_between(sheet_.across, line.area.y(), text_.lines[index + 1].area.y())) {
      const auto is_over = [&](const Entry& other) { return rule.spans(other.line.area.x()); };
      if (!is_over(entry) || std::ranges::count_if(line.entries, is_over) > 1 ||
          rule.spans(text_.columns[0].x()))
        continue;
      Range range{entry.first, entry.last};
      while (range.first > 0 && rule.spans(text_.columns[range.first - 1].x())) --range.first;
      while (range.second < last_column() && rule.spans(text_.columns[range.second + 1].x())) ++range.second;
      return range;
    }
    return std::nullopt;
  }

  /// The widest range of columns that a heading is centred over, unless it lines up with one column's.
  std::optional<Range> centred(int index, const Entry& entry, Range free) const {
    constexpr int kFarthest = 12;
    const Area& own = entry.line.area;
    const float em = entry.line.size;
    const TableLine& next = text_.lines[index + 1];
    const Entry* below = next.in_column(entry.first);
    if (entry.first == entry.last && next.band == text_.lines[index].band &&
        (below == nullptr ||
         std::min({std::abs(below->line.area.x() - own.x()), std::abs(below->line.area.left - own.left),
                   std::abs(below->line.area.right - own.right)}) < 0.3F * em)) {
      return std::nullopt;
    }
    // Its neighbours on the line claim the columns that are nearer to them.
    for (const Entry& other : text_.lines[index].entries) {
      const float half_way = (other.line.area.x() + own.x()) / 2;
      while (other.first > entry.last && other.last > other.first && free.second > entry.last &&
             text_.columns[free.second].left > half_way + em)
        --free.second;
    }
    std::optional<Range> best;
    for (int first = std::max({free.first, entry.first - kFarthest, std::min(1, entry.first)});
         first <= entry.first; ++first) {
      for (int last = entry.last; last <= std::min(free.second, entry.last + kFarthest); ++last) {
        if (std::abs(span_of({first, last}).x() - own.x()) < 1.2F * em &&
            (!best || last - first > best->second - best->first))
          best = {first, last};
      }
    }
    return best;
  }

  Area span_of(Range range) const {
    Area span = text_.columns[range.first];
    span.add(text_.columns[range.second]);
    return span;
  }

  TableText& text_;
  const Sheet& sheet_;
};

/// A header's line starts a row if a rule is above it, or if it divides a heading above.
std::vector<int> header_row_starts(const TableText& text, int count) {
  std::vector<int> starts;
  for (int i = 0; i < count; ++i) {
    const TableLine& line = text.lines[i];
    const auto is_divided = [&](const Entry& upper) {
      return std::ranges::any_of(line.entries, [&](const Entry& lower) {
        return lower.first >= upper.first && lower.last <= upper.last &&
               lower.last - lower.first < upper.last - upper.first;
      });
    };
    const auto has_divided = [&](const TableLine& upper) {
      return std::ranges::any_of(upper.entries, is_divided);
    };
    if (i == 0 || line.band != text.lines[i - 1].band ||
        std::any_of(text.lines.begin() + starts.back(), text.lines.begin() + i, has_divided)) {
      starts.push_back(i);
    }
  }
  return starts;
}

/// A row's cells, with empty ones where it has no entry.
std::vector<TableCell> row_of(std::span<const TableLine> lines, int row, int columns) {
  std::vector<const Entry*> entries;
  for (const TableLine& line : lines) {
    for (const Entry& entry : line.entries) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, {}, &Entry::first);
  std::vector<TableCell> cells;
  int end = 0;
  for (const Entry* entry : entries) {
    for (; end <= entry->first; ++end) cells.push_back({.row = row, .column = end});
    TableCell& cell = cells.back();
    cell.words.insert(cell.words.end(), entry->line.words.begin(), entry->line.words.end());
    end = std::max(end, entry->last + 1);
    cell.columns = end - cell.column;
  }
  for (; end < columns; ++end) cells.push_back({.row = row, .column = end});
  return cells;
}

/// Whether a cell's text is the rest of a merged cell's, and no label of its own row.
bool goes_on_from_above(const TableCell& cell, std::span<const TableLine> row) {
  const Word& first = *cell.words.front();
  const char32_t letter = letters::first_of(first.text);
  const bool is_level = std::ranges::any_of(row, [&](const TableLine& line) {
    return line.entries.size() > 1 && std::abs(line.baseline - first.baseline) < 0.15F * first.size;
  });
  return count_words(cell.words) > 0 && (!is_level || letters::is_lower(letter) || letter == '(');
}

}  // namespace

Table table_of(const Words& words, const Area& area, const Sheet& sheet) {
  TableText text = text_in_columns(words, area, sheet);
  const int header_lines = count_header_lines(text, sheet), count = static_cast<int>(text.lines.size());
  SpanFinder spans(text, sheet);
  for (int i = 0; i < count; ++i) spans.widen(i, i < header_lines, i + 1 < header_lines);

  std::vector<int> starts = header_row_starts(text, header_lines);
  Table table{.columns = static_cast<int>(text.columns.size()),
              .header_rows = static_cast<int>(starts.size())};
  std::ranges::copy(body_row_starts(text, header_lines), std::back_inserter(starts));
  table.rows = static_cast<int>(starts.size());
  table.is_plain = 8 * text.strays <= count;
  starts.push_back(count);

  std::map<int, std::size_t> lowest;  // the cell that starts in each column and ends in the row above
  for (int row = 0; row < table.rows; ++row) {
    const auto lines = std::span(text.lines).subspan(starts[row], starts[row + 1] - starts[row]);
    for (TableCell& cell : row_of(lines, row, table.columns)) {
      TableCell* upper = lowest.contains(cell.column) ? &table.cells[lowest[cell.column]] : nullptr;
      // Two cells are one if the rule between their rows leaves them out, or if both are one heading.
      const bool may_join =
          upper != nullptr && upper->row + upper->rows == row && upper->columns == cell.columns &&
          row != table.header_rows &&
          (row < table.header_rows || (text.is_grid && lines.front().band != (&lines.front() - 1)->band));
      if (may_join &&
          !is_ruled_between(*(&lines.front() - 1), lines.front(), text.columns[cell.column].x(), sheet) &&
          (row < table.header_rows || upper->words.empty() || cell.words.empty() ||
           goes_on_from_above(cell, lines))) {
        upper->words.insert(upper->words.end(), cell.words.begin(), cell.words.end());
        ++upper->rows;
      } else {
        lowest[cell.column] = table.cells.size();
        table.cells.push_back(std::move(cell));
      }
    }
  }
  return table;
}

}  // namespace fovea::documents::layer
