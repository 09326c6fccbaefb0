#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fovea/documents/page.h"

namespace fovea::documents::output {

/// Only a paragraph keeps its line breaks.
enum class InlineContext : std::uint8_t { paragraph, heading, cell };

/// Inline Markdown, escaped wherever GFM or dollar maths would take the text for markup.
std::string markdown_text(const Text& text, InlineContext context);

/// One line of LaTeX that cannot end its formula, and is harmless to a reader that knows no maths.
std::string markdown_latex(std::string_view latex, InlineContext context);

/// At least `shortest` backticks, and more than `code` has in a row.
std::string fence_for(std::string_view code, std::size_t shortest);

}  // namespace fovea::documents::output
