#pragma once

#include <vector>

#include "documents/layer/lines.h"

// A table's structure, from its rules and from how its words line up.

namespace fovea::documents::layer {

struct TableCell {
  Words words;
  int row = 0;
  int column = 0;
  int rows = 1;
  int columns = 1;
};

struct Table {
  std::vector<TableCell> cells;  ///< row by row; they cover the grid, and each word is in one
  int rows = 0;
  int columns = 0;
  int header_rows = 0;
  bool is_plain = true;  ///< rules or clear gaps part all its columns, so a model could only do worse
};

/// `area` holds the words, and the rules that belong to the table.
Table table_of(const Words& words, const Area& area, const Sheet& sheet);

/// A phrase, and the columns that it lies in.
struct Entry {
  Line line;
  int first = 0;
  int last = 0;
  bool is_quantity = false;
};

/// One line of a table's text.
struct TableLine {
  std::vector<Entry> entries;  ///< in different columns, from the first to the last
  Area area;
  float baseline = 0;
  float size = 0;
  int band = 0;  ///< how many level rules are above it

  const Entry* in_column(int column) const;
};

struct ColumnEdge {
  float x = 0;
  bool is_ruled = false;
};

/// A table's text in columns, before its lines are gathered into rows.
struct TableText {
  Area area;
  std::vector<TableLine> lines;
  std::vector<ColumnEdge> edges;  ///< between the columns
  std::vector<Area> columns;      ///< around the entries that lie in just that column
  bool is_grid = false;           ///< most columns are ruled
  int strays = 0;  ///< entries that reach into a neighbour's column, or quantities that share one
};

TableText text_in_columns(const Words& words, const Area& area, const Sheet& sheet);

/// How many of the lines are the header.
int count_header_lines(const TableText& text, const Sheet& sheet);

/// The first line of each row of the body, which starts at line `first`.
std::vector<int> body_row_starts(const TableText& text, int first);

/// Whether a level rule passes `x` between two lines.
bool is_ruled_between(const TableLine& upper, const TableLine& lower, float x, const Sheet& sheet);

}  // namespace fovea::documents::layer
