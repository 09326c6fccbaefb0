#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "documents/scan/scan.h"
#include "fovea/documents/page.h"

// Signs that a page which ended normally was misread. A note_ function adds what it finds.

namespace fovea::documents {

void note_doubtful_blocks(std::span<const Block> blocks, float doubtful_below,
                          std::vector<Concern>& concerns);

/// Does nothing if the model gives no boxes.
void note_uncovered_ink(std::span<const Block> blocks, const Ink& ink, std::vector<Concern>& concerns);

struct MissingWords {
  std::vector<std::string> words;
  double share = 0;
};

/// The words of a PDF's own text that are nowhere in `blocks`.
MissingWords missing_words(std::span<const Block> blocks, std::string_view text_layer);

void note_missing_words(std::span<const Block> blocks, std::string_view text_layer,
                        std::vector<Concern>& concerns);

/// The runs of letters and digits, in lower case and without ligatures. It accepts invalid UTF-8.
std::vector<std::string> words_of(std::string_view text);

}  // namespace fovea::documents
