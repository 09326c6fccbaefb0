#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/page.h"

namespace fovea::documents::markup {

/// Gathers a table in OTSL, where every place in the grid has a tag.
class Otsl {
 public:
  enum class CellRole : std::uint8_t { body, header, joins_left, joins_up };

  void add(CellRole slot);
  void end_row() { is_in_row_ = false; }

  /// Text that no cell is open for gets one.
  void add_text(std::string_view text);

  bool is_in_row() const { return is_in_row_; }
  bool is_empty() const { return rows_.empty(); }

  using CellParser = Text (*)(std::string_view);

  /// Cells never overlap: a slot that cannot join a rectangle is an empty cell. Their text is that of
  /// DocTags, unless `parse` is given.
  std::vector<Cell> take_cells(CellParser parse = nullptr);

 private:
  struct OtslCell {
    CellRole slot;
    std::string text;
    bool is_covered = false;
  };

  Cell take_cell(int row, int column, CellParser parse);
  bool cover_below(const Cell& cell);

  std::vector<std::vector<OtslCell>> rows_;
  bool is_in_row_ = false;
};

/// Drops the rows in which no cell starts, and ends spans at the last row. `cells` are row by row.
void close_up_rows(std::vector<Cell>& cells);

}  // namespace fovea::documents::markup
