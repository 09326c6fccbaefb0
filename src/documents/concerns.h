#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "documents/scan/scan.h"
#include "fovea/documents/page.h"

// Signs that a page which ended normally was misread. A note_ function adds what it finds.

namespace fovea::documents {

/// The first few words in quotes. Only letters, digits and a few stops get through, so it is safe on a
/// terminal.
std::string quoted_start(std::string_view text);

/// Neighbouring blocks make one concern.
void note_doubtful_blocks(std::span<const Block> blocks, float doubtful_below,
                          std::vector<Concern>& concerns);

/// Adds to each message how far down the page its box is.
void name_places(std::vector<Concern>& concerns);

struct MissingWords {
  std::vector<std::string> words;
  double share = 0;
};

/// The words of a PDF's own text that are nowhere in `blocks`.
MissingWords missing_words(std::span<const Block> blocks, std::string_view text_layer);

void note_missing_words(std::span<const Block> blocks, std::string_view text_layer,
                        std::vector<Concern>& concerns);

/// Whether it is a letter, a mark or a digit.
bool is_in_word(char32_t character);

/// The runs of letters and digits, in lower case and without ligatures. It accepts invalid UTF-8.
std::vector<std::string> words_of(std::string_view text);

}  // namespace fovea::documents
