#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "documents/page.h"

// From what a model wrote to blocks. Any input parses, and no recognised text is lost.

namespace fovea::documents {

/// One token of a model's answer.
struct Piece {
  std::string bytes;  ///< may be part of a character
  float logprob = 0;
};

/// Whether the vocabulary has one token for this tag. If so, the same letters in several tokens are text.
using HasToken = std::function<bool(std::string_view tag)>;

/// granite-docling's and SmolDocling's.
std::vector<Block> parse_doctags(std::span<const Piece> pieces, const HasToken& has_token);

/// Falcon-OCR's: plain text, with formulas in LaTeX and tables in HTML.
std::vector<Block> parse_plain(std::span<const Piece> pieces);

/// A general model's. Links, images and any HTML but tables stay text.
std::vector<Block> parse_markdown(std::span<const Piece> pieces);

/// A block's words, its cells' included, without markup.
std::string plain_text(const Block& block);

}  // namespace fovea::documents
