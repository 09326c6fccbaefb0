#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "documents/page.h"
#include "documents/scan/scan.h"

// Signs that a page which ended normally was misread. Each function adds what it finds.

namespace fovea::documents {

void note_doubtful_blocks(std::span<const Block> blocks, float doubtful_below,
                          std::vector<Concern>& concerns);

/// Does nothing if the model gives no boxes.
void note_uncovered_ink(std::span<const Block> blocks, const Ink& ink, std::vector<Concern>& concerns);

void note_missing_words(std::span<const Block> blocks, std::string_view text_layer,
                        std::vector<Concern>& concerns);

}  // namespace fovea::documents
