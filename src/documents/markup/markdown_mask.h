#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/markup/embedded_markup.h"

// md4c drops link definitions and surplus cells, and mangles LaTeX. So it parses a copy of the answer in
// which such things are blanked out, and the text that it reports is read from the same place in the
// original.

namespace fovea::documents::markup {

/// What is inside, if `markdown` is wholly one fence of Markdown, closed or not.
std::string_view unfenced(std::string_view markdown);

/// Whether a formula or a table owes its shape to the code that it starts or ends in.
bool crosses_code(const EmbeddedMarkup& embedded, std::string_view markdown);

/// The masked copy, which has the same length as `markdown`.
std::string masked(std::string_view markdown, const std::vector<EmbeddedMarkup>& all_embedded);

}  // namespace fovea::documents::markup
