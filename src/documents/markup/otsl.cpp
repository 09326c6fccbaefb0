#include "documents/markup/otsl.h"

#include <algorithm>
#include <span>

#include "documents/markup/text.h"
#include "documents/markup/typography.h"

namespace fovea::documents::markup {
namespace {

bool joins(Otsl::CellRole slot) {
  return slot == Otsl::CellRole::joins_left || slot == Otsl::CellRole::joins_up;
}

}  // namespace

void Otsl::add(CellRole slot) {
  if (!is_in_row_) rows_.emplace_back();
  is_in_row_ = true;
  rows_.back().push_back({slot});
}

void Otsl::add_text(std::string_view text) {
  const bool has_words = !trimmed(text).empty();
  if (!is_in_row_ && !has_words) return;
  if (!is_in_row_) add(CellRole::body);
  OtslCell& place = rows_.back().back();
  if (has_words && joins(place.slot)) place.slot = CellRole::body;
  place.text += text;
}

std::vector<Cell> Otsl::take_cells(CellParser parse) {
  std::vector<Cell> cells;
  for (int row = 0; row < std::ssize(rows_); ++row) {
    for (int column = 0; column < std::ssize(rows_[row]); ++column) {
      if (!rows_[row][column].is_covered) cells.push_back(take_cell(row, column, parse));
    }
  }
  close_up_rows(cells);
  *this = {};
  return cells;
}

Cell Otsl::take_cell(int row, int column, CellParser parse) {
  const std::span<OtslCell> places = std::span(rows_[row]).subspan(column);
  Cell cell = {.text = parse != nullptr ? parse(places[0].text) : tidy_prose(without_leaders(places[0].text)),
               .row = row,
               .column = column,
               .is_header = places[0].slot == CellRole::header};
  while (cell.columns < std::ssize(places) && places[cell.columns].slot == CellRole::joins_left) {
    places[cell.columns++].is_covered = true;
  }
  while (cover_below(cell)) ++cell.rows;
  return cell;
}

bool Otsl::cover_below(const Cell& cell) {
  const int row = cell.row + cell.rows;
  if (row == std::ssize(rows_) || cell.column + cell.columns > std::ssize(rows_[row])) return false;
  const std::span<OtslCell> below = std::span(rows_[row]).subspan(cell.column, cell.columns);
  if (below[0].slot != CellRole::joins_up || !std::ranges::all_of(below, joins, &OtslCell::slot))
    return false;
  for (OtslCell& place : below) place.is_covered = true;
  return true;
}

void close_up_rows(std::vector<Cell>& cells) {
  std::vector<int> rows;
  for (const Cell& cell : cells) {
    if (rows.empty() || rows.back() != cell.row) rows.push_back(cell.row);
  }
  const auto rank = [&](int row) {
    return static_cast<int>(std::ranges::lower_bound(rows, row) - rows.begin());
  };
  for (Cell& cell : cells) {
    cell.rows = rank(cell.row + cell.rows) - rank(cell.row);
    cell.row = rank(cell.row);
  }
}

}  // namespace fovea::documents::markup
