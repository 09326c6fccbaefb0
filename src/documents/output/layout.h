#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/page.h"
#include "fovea/documents/writer.h"

// Layout decisions that Markdown, plain text and HTML share.

namespace fovea::documents::output {

/// The page's blocks, but for the headers and footers in its margins and any that have nothing to show.
std::vector<const Block*> body_of(const Page& page);

/// The same, but a caption that is printed under its table or picture follows it.
std::vector<const Block*> body_as_printed(const Page& page);

bool is_caption_of(const Block& block, const Block& next);

/// Empty unless `block`, one of the page's, is a picture that is kept.
std::string figure_url(const Page& page, const Block& block, const FigureLink& link);

/// A picture's class in words, or "Figure".
std::string figure_name(const Block& picture);

/// From 1 for a title to 6.
int heading_rank(const Block& block);

bool is_item(const Block& block);

/// None for a bullet or a checkbox.
std::optional<int> item_number(const Block& item);

/// Follows a run of items, whose levels may skip or start anywhere.
class ListNesting {
 public:
  /// From 0, and at most one more than the last.
  int depth_of(const Block& item);

 private:
  std::vector<int> levels_;
};

/// A place in a table.
struct GridSlot {
  const Cell* cell = nullptr;  ///< the one that starts here
  bool is_covered = false;     ///< by one that starts elsewhere
};

struct TableGrid {
  std::vector<std::vector<GridSlot>> rows;  ///< short ones are filled up, within reason
  std::size_t width = 0;
  std::size_t header_rows = 0;  ///< the leading rows in which only headers have text
};

TableGrid grid_of(const std::vector<Cell>& cells);

/// A page's concerns and its text from Tesseract, as HTML comments of one line each, which Markdown takes
/// too.
class PageComments {
 public:
  /// The page must outlive it.
  explicit PageComments(const Page& page);

  /// Those that follow a block of the body: its source, and the concerns to which it is nearest. Null gives
  /// those about the whole page. Each starts with `before`.
  std::string on(const Block* block, std::string_view before) const;

 private:
  std::map<const Block*, std::vector<std::string>> texts_;
};

/// Only a paragraph keeps its line breaks.
enum class InlineContext : std::uint8_t { paragraph, heading, cell };

/// Inline Markdown, escaped wherever GFM or dollar maths would take the text for markup.
std::string markdown_text(const Text& text, InlineContext context);

/// One line of LaTeX that cannot end its formula, and is harmless to a reader that knows no maths.
std::string markdown_latex(std::string_view latex, InlineContext context);

/// At least `shortest` backticks, and more than `code` has in a row.
std::string fence_for(std::string_view code, std::size_t shortest);

}  // namespace fovea::documents::output
