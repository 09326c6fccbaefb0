#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "documents/markup/answer.h"

namespace fovea::documents::markup {

/// A LaTeX formula, a table in HTML or OTSL, or a picture with a box, within plain text or Markdown.
struct EmbeddedMarkup {
  std::string_view source;
  std::string_view latex;     ///< of a formula
  std::vector<Block> blocks;  ///< none for a formula within a line
};

/// Finds them in order in `text`, which is a part of the answer.
std::vector<EmbeddedMarkup> find_embedded_markup(const AnswerText& answer, std::string_view text);

struct HtmlTable {
  std::string_view source;
  std::vector<Block> blocks;  ///< any caption, then the table
};

/// The table that `text`, a part of the answer, starts with. It ends at </table>, at words that are in no
/// cell, or with the text. Whatever is not one of a table's usual tags stays text.
std::optional<HtmlTable> read_html_table(const AnswerText& answer, std::string_view text);

/// Decodes HTML character references. Unknown ones stay as they are.
std::string without_entities(std::string_view text);

}  // namespace fovea::documents::markup
