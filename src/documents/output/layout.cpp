#include "documents/output/layout.h"

#include <algorithm>

#include "documents/markup/text.h"

namespace fovea::documents::output {
namespace {

/// One runaway row must not widen all the others.
constexpr std::size_t kMostFilledColumns = 64;

/// What Markdown allows.
constexpr std::size_t kMostNumberDigits = 9;

bool is_shown(const Block& block) {
  if (is_running_text(block)) return false;
  return block.kind == BlockKind::picture || is_item(block) || !block.cells.empty() ||
         !trimmed(markup::printable(markup::joined(block.text))).empty();
}

bool is_header_row(const std::vector<GridSlot>& row) {
  const auto is_header = [](const GridSlot& slot) { return slot.cell != nullptr && slot.cell->is_header; };
  const auto is_data = [&](const GridSlot& slot) {
    return slot.cell && !is_header(slot) && !slot.cell->text.empty();
  };
  return std::ranges::any_of(row, is_header) && std::ranges::none_of(row, is_data);
}

}  // namespace

std::vector<const Block*> body_of(const Page& page) {
  std::vector<const Block*> body;
  for (const Block& block : page.blocks) {
    if (is_shown(block)) body.push_back(&block);
  }
  return body;
}

std::vector<const Block*> body_as_printed(const Page& page) {
  std::vector<const Block*> body = body_of(page);
  for (std::size_t i = 0; i + 1 < body.size(); ++i) {
    const Block& caption = *body[i];
    const Block& owner = *body[i + 1];
    if (!is_caption_of(caption, owner) || !caption.box || !owner.box) continue;
    if (caption.box->top_left.y <= (owner.box->top_left.y + owner.box->bottom_right.y) / 2) continue;
    std::swap(body[i], body[i + 1]);
    ++i;
  }
  return body;
}

bool is_caption_of(const Block& block, const Block& next) {
  return block.kind == BlockKind::caption &&
         (next.kind == BlockKind::picture || (next.kind == BlockKind::table && !next.cells.empty()));
}

std::string figure_url(const Page& page, const Block& block, const FigureLink& link) {
  if (!link || block.kind != BlockKind::picture) return {};
  return link(page, static_cast<int>(&block - page.blocks.data()));
}

std::string figure_name(const Block& picture) {
  return picture.label.empty() || picture.label == "other" ? "Figure" : replaced(picture.label, "_", " ");
}

int heading_rank(const Block& block) {
  return block.kind == BlockKind::title ? 1 : std::clamp(block.level, 1, 5) + 1;
}

bool is_item(const Block& block) {
  return block.kind == BlockKind::list_item || block.kind == BlockKind::checkbox;
}

std::optional<int> item_number(const Block& item) {
  const std::string& label = item.label;
  if (item.kind != BlockKind::list_item || label.empty() || label.size() > kMostNumberDigits ||
      !std::ranges::all_of(label, markup::is_digit)) {
    return std::nullopt;
  }
  return std::stoi(label);
}

int ListNesting::depth_of(const Block& item) {
  const int level = std::clamp(item.level, 1, kDeepestLevel);
  while (!levels_.empty() && levels_.back() >= level) levels_.pop_back();
  levels_.push_back(level);
  return static_cast<int>(levels_.size()) - 1;
}

TableGrid grid_of(const std::vector<Cell>& cells) {
  TableGrid grid;
  for (const Cell& cell : cells) {
    const std::size_t bottom = cell.row + cell.rows;
    const std::size_t right = cell.column + cell.columns;
    grid.rows.resize(std::max(grid.rows.size(), bottom));
    grid.width = std::max(grid.width, right);
    for (std::size_t row = cell.row; row < bottom; ++row) {
      std::vector<GridSlot>& slots = grid.rows[row];
      slots.resize(std::max(slots.size(), right));
      for (std::size_t column = cell.column; column < right; ++column) slots[column].is_covered = true;
    }
    grid.rows[cell.row][cell.column] = {.cell = &cell};
  }
  for (std::vector<GridSlot>& row : grid.rows)
    row.resize(std::max(row.size(), std::min(grid.width, kMostFilledColumns)));
  grid.header_rows = std::ranges::find_if_not(grid.rows, is_header_row) - grid.rows.begin();
  return grid;
}

}  // namespace fovea::documents::output
