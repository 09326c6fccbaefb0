#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/percent_encoding.h"
#include "documents/markup/text.h"
#include "documents/output/formats.h"
#include "documents/output/layout.h"

namespace fovea::documents::output {
namespace {

/// Writes one run of items.
class MarkdownList {
 public:
  void add(const Block& item, const PageComments& comments) {
    const std::size_t depth = nesting_.depth_of(item);
    const std::optional<int> number = item_number(item);
    const std::string words = markdown_text(item.text, InlineContext::paragraph);
    const bool is_first = depth == open_.size();
    // Only these can start a list right below a line of text.
    const bool can_interrupt = number.value_or(1) == 1 && !words.empty();
    if (!text_.empty()) text_ += is_first && !can_interrupt && !was_empty_ ? "\n\n" : "\n";
    was_empty_ = words.empty() && item.kind != BlockKind::checkbox;

    open_.resize(depth + 1);
    ListLevel& level = open_.back();
    // Readers count for themselves, unless another delimiter starts a new list.
    if (number && level.number && *number != *level.number + 1)
      level.delimiter = level.delimiter == '.' ? ')' : '.';
    level.number = number;
    const std::string indent(depth == 0 ? 0 : open_[depth - 1].text_column, ' ');
    std::string line = indent + (number ? item.label + level.delimiter : "-");
    level.text_column = line.size() + 1;
    if (item.kind == BlockKind::checkbox) line += item.is_checked ? " [x]" : " [ ]";
    if (!words.empty()) line += ' ' + replaced(words, "\n", '\n' + std::string(level.text_column, ' '));
    // Within the item, a comment neither ends the list nor loosens it.
    const std::string remarks = comments.on(&item, '\n' + std::string(level.text_column, ' '));
    was_empty_ &= remarks.empty();
    text_ += line + remarks;
  }

  const std::string& text() const { return text_; }

 private:
  struct ListLevel {
    std::optional<int> number;
    char delimiter = '.';
    std::size_t text_column = 0;
  };

  ListNesting nesting_;
  std::vector<ListLevel> open_;
  bool was_empty_ = false;
  std::string text_;
};

std::string pipe_row(std::vector<GridSlot> slots, std::size_t width) {
  slots.resize(std::max(slots.size(), width));
  std::string row = "|";
  for (const GridSlot& slot : slots) {
    const std::string words = slot.cell ? markdown_text(slot.cell->text, InlineContext::cell) : "";
    row += words.empty() ? " |" : ' ' + words + " |";
  }
  return row;
}

/// A spanning cell's text stands in its first place. GFM needs a header, so a table without gets an empty
/// one.
std::string pipe_table(const std::vector<Cell>& cells) {
  const TableGrid grid = grid_of(cells);
  const bool has_header = grid.header_rows > 0;
  std::string table = pipe_row(has_header ? grid.rows[0] : std::vector<GridSlot>(), grid.width) + "\n|";
  for (std::size_t column = 0; column < grid.width; ++column) table += " --- |";
  for (std::size_t row = has_header ? 1 : 0; row < grid.rows.size(); ++row)
    table += '\n' + pipe_row(grid.rows[row], 0);
  return table;
}

std::string markdown_image(const Block& picture, std::string_view url) {
  if (url.empty()) return "<!-- picture -->";
  std::string name = markup::on_one_line(markup::printable(figure_name(picture)));
  std::erase_if(name, markup::is_punctuation);
  return fmt::format("![{}]({})", name, percent_encoded(url, "%/:;,+=-._~?#@!'*"));
}

std::string markdown_block(const Block& block) {
  switch (block.kind) {
    case BlockKind::title:
    case BlockKind::heading:
      return std::string(heading_rank(block), '#') + ' ' + markdown_text(block.text, InlineContext::heading);
    case BlockKind::code: {
      // The language is a guess, and some readers run or draw a fence that names one.
      const std::string code = markup::printable(markup::joined(block.text));
      return fmt::format("{0}\n{1}\n{0}", fence_for(code, 3), code);
    }
    case BlockKind::formula:
      return "$$" + markdown_latex(markup::joined(block.text), InlineContext::paragraph) + "$$";
    default:
      return markdown_text(block.text, InlineContext::paragraph);
  }
}

}  // namespace

std::string markdown_page(const Page& page, const FigureLink& link) {
  std::string markdown;
  const auto add = [&](const std::string& part) {
    if (!part.empty()) markdown += '\n' + part + '\n';
  };
  const PageComments comments(page);
  const auto add_comments = [&](const Block* block) {
    if (const std::string lines = comments.on(block, "\n"); !lines.empty()) markdown += lines + '\n';
  };
  add_comments(nullptr);
  MarkdownList list;
  for (const Block* block : body_as_printed(page)) {
    if (is_item(*block)) {
      list.add(*block, comments);
      continue;
    }
    add(std::exchange(list, {}).text());
    if (block->kind == BlockKind::picture) add(markdown_image(*block, figure_url(page, *block, link)));
    add(markdown_block(*block));
    if (!block->cells.empty()) add(pipe_table(block->cells));
    add_comments(block);
  }
  add(list.text());
  return markdown.empty() ? "" : fmt::format("<!-- page {} -->\n{}", page.number, markdown);
}

}  // namespace fovea::documents::output
