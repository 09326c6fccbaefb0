#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/page.h"

// Parsers from a model's output to blocks. They accept any input, and lose none of its text.

namespace fovea::documents {

/// One token of a model's answer.
struct AnswerToken {
  std::string bytes;  ///< may be part of a character
  float logprob = 0;
};

/// Whether the vocabulary has one token for this tag. If so, the same letters in several tokens are text.
using HasToken = std::function<bool(std::string_view tag)>;

/// Parses DocTags, which granite-docling and SmolDocling write.
std::vector<Block> parse_doctags(std::span<const AnswerToken> pieces, const HasToken& has_token);

/// Parses plain text with formulas in LaTeX and tables in HTML or OTSL, which region readers write.
std::vector<Block> parse_plain(std::span<const AnswerToken> pieces);

/// Parses Markdown. Links, images and any HTML but tables and pictures with a box stay text.
std::vector<Block> parse_markdown(std::span<const AnswerToken> pieces);

/// Parses Markdown with a label and a box before each block, which LightOnOCR 3 writes. It leaves out the
/// descriptions of pictures.
std::vector<Block> parse_grounded(std::span<const AnswerToken> pieces);

/// Parses the answer about a formula's crop, which is LaTeX with or without delimiters.
std::vector<Block> parse_formula(std::span<const AnswerToken> pieces);

/// Whether the model labelled the block as a header or a footer, rightly or not.
inline bool is_header_or_footer(const Block& block) {
  return block.kind == BlockKind::page_header || block.kind == BlockKind::page_footer;
}

}  // namespace fovea::documents
