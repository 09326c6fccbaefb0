#include <fmt/core.h>

#include "documents/markup/text.h"
#include "documents/output/formats.h"
#include "documents/output/layout.h"

namespace fovea::documents::output {
namespace {

std::string unstyled(const Text& text) {
  return markup::printable(markup::joined(text));
}

std::string tabbed_rows(const std::vector<Cell>& cells) {
  std::string rows;
  for (const std::vector<GridSlot>& slots : grid_of(cells).rows) {
    std::string row;
    for (const GridSlot& slot : slots)
      row += (slot.cell ? markup::on_one_line(unstyled(slot.cell->text)) : "") + '\t';
    row.erase(row.find_last_not_of('\t') + 1);
    if (!row.empty()) rows += row + '\n';
  }
  return rows;
}

std::string text_marker(const Block& item) {
  if (item.kind == BlockKind::checkbox) return item.is_checked ? "[x]" : "[ ]";
  return item_number(item) ? item.label + '.' : "-";
}

}  // namespace

std::string text_page(const Page& page) {
  std::string text;
  std::optional<ListNesting> list;
  for (const Block* block : body_as_printed(page)) {
    std::string lines = unstyled(block->text);
    const bool continues_list = list && is_item(*block);
    if (is_item(*block)) {
      if (!list) list.emplace();
      lines = fmt::format("{:{}}{} {}", "", 2 * list->depth_of(*block), text_marker(*block), lines);
    } else {
      list.reset();
    }
    if (!lines.empty()) lines += '\n';
    lines += tabbed_rows(block->cells);
    if (!lines.empty() && !text.empty() && !continues_list) text += '\n';
    text += lines;
  }
  return text;
}

}  // namespace fovea::documents::output
