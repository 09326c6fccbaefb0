#include "documents/markup/labelled.h"

#include <algorithm>
#include <cmath>

#include "documents/markup/answer.h"
#include "documents/markup/maths.h"
#include "documents/markup/text.h"
#include "documents/markup/typography.h"

namespace fovea::documents::markup {
namespace {

void make_item(Block& block, int level) {
  block.kind = BlockKind::list_item;
  block.level = std::max(level, 1);
  if (block.text.empty() || block.text.front().style != Span::Style::plain) return;
  std::string& start = block.text.front().text;
  const MarkedItem marked = split_marker(start);
  if (marked.text.empty()) return;
  block.label = marked.number;
  start.erase(0, marked.text.data() - start.data());
  trim(block.text);
}

void take_kind(Block& block, const Block& region, bool is_first) {
  using enum BlockKind;
  if (region.kind == page_header || region.kind == page_footer || region.kind == caption ||
      region.kind == footnote) {
    block.kind = region.kind;
    block.is_unique = region.is_unique;
  } else if (is_first && (region.kind == title || region.kind == heading)) {
    block.kind = region.kind;
    block.level = region.level;
  } else if (is_first && region.kind == list_item) {
    make_item(block, region.level);
  }
}

}  // namespace

void fit_to_region(std::span<Block> blocks, const Block& region) {
  const auto size_of = [](const Block& block) { return static_cast<float>(plain_text(block).size() + 1); };
  float all = 0, above = 0;
  for (const Block& block : blocks) all += size_of(block);
  for (Block& block : blocks) {
    block.box = region.box;
    if (block.box && blocks.size() > 1) {
      const float top = region.box->top_left.y, bottom = region.box->bottom_right.y;
      block.box->top_left.y = std::lerp(top, bottom, above / all);
      above += size_of(block);
      block.box->bottom_right.y = std::lerp(top, bottom, above / all);
    }
    if (block.kind == BlockKind::text) take_kind(block, region, &block == blocks.data());
  }
}

std::optional<Box> box_in_thousandths(std::string_view text, std::string_view separator) {
  std::vector<float> edges;
  for (std::string_view number : split_at(text, separator)) {
    number = trimmed(number);
    if (number.empty() || number.find_first_not_of(kDigits) != kNowhere) return std::nullopt;
    edges.push_back(static_cast<float>(number_up_to(number, 1000)) / 1000);
  }
  if (edges.size() != 4) return std::nullopt;
  const auto [left, right] = std::minmax(edges[0], edges[2]);
  const auto [top, bottom] = std::minmax(edges[1], edges[3]);
  return Box{{left, top}, {right, bottom}};
}

}  // namespace fovea::documents::markup

namespace fovea::documents {

std::vector<Block> parse_formula(std::span<const AnswerToken> pieces) {
  const markup::AnswerText answer(pieces);
  const std::string_view latex = markup::bare_latex(answer.text());
  if (latex.empty()) return {};
  // Several formulas, or one beside its number, have delimiters of their own.
  if (latex.starts_with('$') || latex.starts_with("\\[") || latex.starts_with("\\("))
    return parse_plain(pieces);
  markup::Confidence confidence(answer);
  confidence.add(latex);
  return {{.kind = BlockKind::formula,
           .text = {{std::string(latex), Span::Style::maths}},
           .confidence = confidence.value()}};
}

}  // namespace fovea::documents
