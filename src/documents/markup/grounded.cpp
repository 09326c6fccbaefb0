// Markdown in which each block follows a marker such as ![text](112,640,882,698).

#include <algorithm>
#include <iterator>
#include <utility>

#include "documents/markup/answer.h"
#include "documents/markup/labelled.h"
#include "documents/markup/maths.h"
#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

struct GroundingMarker {
  std::string_view label;
  bool continues = false;  ///< the paragraph before
  std::optional<Box> box;
  std::size_t size = 0;
};

std::optional<GroundingMarker> leading_marker(std::string_view text) {
  constexpr std::size_t kLongestMarker = 64;
  if (!text.starts_with("![")) return std::nullopt;
  text = text.substr(0, kLongestMarker);
  const std::size_t end = skip(text, 2, [](char c) { return is_alphanumeric(c) || is_among(c, "_-"); });
  const bool continues = char_at(text, end) == '+';
  const std::size_t open = end + (continues ? 1 : 0), close = text.find(')');
  if (end == 2 || close == kNowhere || text.substr(open, 2) != "](") return std::nullopt;
  const std::optional<Box> box = box_in_thousandths(text.substr(open + 2, close - open - 2), ",");
  if (!box) return std::nullopt;
  return GroundingMarker{text.substr(2, end - 2), continues, box, close + 1};
}

/// The model sometimes escapes a formula's delimiters. Prices keep their backslashes.
std::vector<bool> needless_escapes(std::string_view text) {
  std::vector<bool> is_needless(text.size());
  for (std::size_t open = text.find("\\$"); open != kNowhere; open = text.find("\\$", open + 2)) {
    const std::size_t close = text.find_first_of("$\n", open + 2);
    if (char_at(text, close) != '$' || text[close - 1] != '\\' || is_digit(char_at(text, close + 1)))
      continue;
    const std::string_view inside = text.substr(open + 2, close - open - 3);
    const bool is_variable = inside.size() == 1 && is_letter(inside.front());
    if (contains(inside, "</") || !(is_variable || is_surely_latex(inside))) continue;
    is_needless[open] = is_needless[close - 1] = true;
    open = close - 1;
  }
  return is_needless;
}

Block region_of(const GroundingMarker& marker) {
  using enum BlockKind;
  constexpr std::pair<std::string_view, BlockKind> kLabels[] = {
      {"title", title},        {"section", heading},    {"caption", caption}, {"footnote", footnote},
      {"header", page_header}, {"footer", page_footer}, {"formula", formula}, {"code", code},
      {"image", picture},      {"chart", picture}};
  Block region{.box = marker.box};
  for (const auto& [label, kind] : kLabels) {
    if (label == marker.label) region.kind = kind;
  }
  if (marker.label == "page_number") region.kind = marker.box->top_left.y < 0.5F ? page_header : page_footer;
  if (region.kind == heading) region.level = 1;
  return region;
}

std::vector<Block> parse_code(std::span<const AnswerToken> pieces) {
  const AnswerText answer(pieces);
  const std::string_view code = trimmed_lines(answer.text());
  if (code.empty() || trimmed(code).starts_with("```")) return parse_markdown(pieces);
  Confidence confidence(answer);
  confidence.add(code);
  return {{.kind = BlockKind::code, .text = {{std::string(code)}}, .confidence = confidence.value()}};
}

/// Joins the first of `more` to the last paragraph of `blocks`, if both are prose.
void continue_paragraph(std::vector<Block>& blocks, std::vector<Block>& more) {
  constexpr std::ptrdiff_t kMostBetween = 8;
  const auto end = blocks.rbegin() + std::min(kMostBetween, std::ssize(blocks));
  const auto last = std::find_if(blocks.rbegin(), end, [](const Block& block) {
    return block.kind == BlockKind::text || block.kind == BlockKind::list_item;
  });
  if (last == end || !last->box || more.empty() || more.front().kind != BlockKind::text) return;
  append(last->text, " ");
  for (const Span& span : more.front().text) append(last->text, span.text, span.style);
  last->more_boxes.push_back(*more.front().box);
  last->confidence = std::min(last->confidence, more.front().confidence);
  more.erase(more.begin());
}

void add_grounded(const GroundingMarker& marker, std::span<const AnswerToken> pieces,
                  std::vector<Block>& blocks) {
  const Block region = region_of(marker);
  if (region.kind == BlockKind::picture) blocks.push_back(region);
  // A picture's text is the model's description, which the page does not have.
  if (marker.label == "image") return;
  std::vector<Block> more = region.kind == BlockKind::formula ? parse_formula(pieces)
                            : region.kind == BlockKind::code  ? parse_code(pieces)
                                                              : parse_markdown(pieces);
  fit_to_region(more, region);
  if (marker.continues) continue_paragraph(blocks, more);
  std::ranges::move(more, std::back_inserter(blocks));
}

}  // namespace
}  // namespace fovea::documents::markup

namespace fovea::documents {

std::vector<Block> parse_grounded(std::span<const AnswerToken> pieces) {
  std::string text;
  for (const AnswerToken& piece : pieces) text += piece.bytes;
  const std::vector<bool> is_needless = markup::needless_escapes(text);

  std::vector<Block> blocks;
  markup::GroundingMarker marker;
  std::vector<AnswerToken> own;  // the parts of tokens since that marker
  std::size_t at = 0, start = 0;
  for (const AnswerToken& piece : pieces) {
    own.push_back({"", piece.logprob});
    for (const std::size_t end = at + piece.bytes.size(); at < end; ++at) {
      if (const auto next = markup::leading_marker(std::string_view(text).substr(at))) {
        markup::add_grounded(std::exchange(marker, *next), own, blocks);
        own = {{"", piece.logprob}};
        start = markup::skip(text, at + marker.size, [](char c) { return c == ' '; });
      }
      if (at >= start && !is_needless[at]) own.back().bytes += text[at];
    }
  }
  markup::add_grounded(marker, own, blocks);
  return blocks;
}

}  // namespace fovea::documents
