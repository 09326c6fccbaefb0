#pragma once

#include <span>
#include <string>

#include "documents/folder/naming.h"
#include "documents/folder/output_files.h"

namespace fovea::documents {

/// Relative to the document's text. Empty if the block has no figure.
std::string figure_file_url(const OutputNames& names, const Page& page, int block);

/// Copies the figures of these pages, which ascend, out of the journal. Removes those that they no longer
/// have, and those of pages beyond `last_page`.
void update_figure_files(const OutputNames& names, const OutputFiles& files, std::span<const int> numbers,
                         int last_page);

}  // namespace fovea::documents
