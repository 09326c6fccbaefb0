#pragma once

#include <string_view>

#include "fovea/documents/page.h"

namespace fovea::documents {

/// Makes a transcript fit for search, whichever way it was read. It drops repeated blocks and doubled
/// bullets, joins hyphenated words and the paragraphs that a column broke, and finds tables' header rows.
void tidy_page(Page& page);

/// Whether a table's cell holds a quantity, such as "-1,200.50", "(12%)" or "$ 3". A year does not count,
/// since years head columns.
bool is_quantity(std::string_view text);

}  // namespace fovea::documents
