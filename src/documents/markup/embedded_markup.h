#pragma once

#include <string_view>
#include <vector>

#include "documents/markup/answer.h"

namespace fovea::documents::markup {

/// A LaTeX formula or an HTML table within plain text or Markdown.
struct EmbeddedMarkup {
  std::string_view source;
  std::string_view latex;     ///< of a formula
  std::vector<Block> blocks;  ///< none for a formula within a line
};

/// Finds them in order in `text`, which is a part of the answer.
std::vector<EmbeddedMarkup> find_embedded_markup(const AnswerText& answer, std::string_view text);

}  // namespace fovea::documents::markup
