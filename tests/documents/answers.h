#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "documents/markup/markup.h"
#include "fovea/documents/writer.h"

namespace fovea::documents {

inline void PrintTo(const Span& span, std::ostream* out) {
  *out << static_cast<int>(span.style) << ':' << testing::PrintToString(span.text);
}

inline void PrintTo(const Page& page, std::ostream* out) {
  *out << page_to_json(page, {});
}

}  // namespace fovea::documents

namespace fovea::documents::markup_test {

using Style = Span::Style;
using Strings = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline const std::string kBox = "<loc_50><loc_100><loc_250><loc_500>";

/// As in granite-docling's tokenizer.json.
inline bool granite_has(std::string_view tag) {
  static const std::set<std::string> tokens = [] {
    std::set<std::string> all = {"<page_break>", "<group>", "<fcel>", "<ecel>", "<lcel>", "<ucel>",
                                 "<xcel>",       "<nl>",    "<ched>", "<rhed>", "<image>"};
    Strings names = {"doctag",
                     "text",
                     "title",
                     "caption",
                     "footnote",
                     "formula",
                     "list_item",
                     "page_footer",
                     "page_header",
                     "picture",
                     "otsl",
                     "checkbox_selected",
                     "checkbox_unselected",
                     "form",
                     "key_value_region",
                     "chart",
                     "smiles",
                     "paragraph",
                     "references",
                     "ordered_list",
                     "unordered_list",
                     "code"};
    for (int level = 1; level <= 6; ++level) names.push_back("section_header_level_" + std::to_string(level));
    for (const std::string& name : names) all.insert({"<" + name + ">", "</" + name + ">"});
    return all;
  }();
  return tokens.contains(std::string(tag));
}

/// The same for SmolDocling.
inline bool smol_has(std::string_view tag) {
  const auto names = [&](std::string_view name) {
    return tag.substr(tag.find_first_not_of("</")).starts_with(name);
  };
  return granite_has(tag) && !names("text>") && !names("title>") && !names("code>") && !names("section_");
}

/// The vocabulary's tags are whole, and the rest comes in pairs of bytes, which straddle everything.
inline std::vector<AnswerToken> pieces_of(std::string_view answer, const HasToken& has_token = granite_has) {
  std::vector<AnswerToken> pieces;
  bool is_full = true;
  while (!answer.empty()) {
    const std::string_view tag = answer.substr(0, answer[0] == '<' ? answer.substr(0, 32).find('>') + 1 : 0);
    const bool is_tag = !tag.empty() && has_token(tag);
    if (is_full || is_tag) pieces.emplace_back();
    pieces.back().bytes += is_tag ? tag : answer.substr(0, 1);
    is_full = pieces.back().bytes.size() > 1;
    answer.remove_prefix(is_tag ? tag.size() : 1);
  }
  return pieces;
}

/// In `answer`, @ stands for a box.
inline std::vector<Block> doctags(std::string answer, const HasToken& has_token = granite_has) {
  for (std::size_t at = answer.find(">@"); at != std::string::npos; at = answer.find(">@", at)) {
    answer.replace(at + 1, 1, kBox);
  }
  return parse_doctags(pieces_of(answer, has_token), has_token);
}

inline Strings texts_of(const std::vector<Block>& blocks) {
  Strings texts;
  for (const Block& block : blocks) texts.push_back(plain_text(block));
  return texts;
}

template <typename Field>
std::vector<Field> each(const std::vector<Block>& blocks, Field Block::*field) {
  std::vector<Field> values;
  for (const Block& block : blocks) values.push_back(block.*field);
  return values;
}

/// "row,column rowsxcolumns text" for each cell, with a ! before a header's text.
inline Strings cells_of(const Block& table) {
  Strings cells;
  for (const Cell& cell : table.cells) {
    cells.push_back(std::to_string(cell.row) + ',' + std::to_string(cell.column) + ' ' +
                    std::to_string(cell.rows) + 'x' + std::to_string(cell.columns) +
                    (cell.is_header ? " !" : " ") + plain_text({.text = cell.text}));
  }
  return cells;
}

inline std::string written(Format format, const std::vector<Page>& pages, const FigureLink& link = {},
                           const std::string& name = "a.pdf") {
  Writer writer(format, name, link);
  std::string file = writer.begin();
  for (const Page& page : pages) file += writer.page(page);
  return file + writer.end();
}

/// One page, without the marker before it.
inline std::string markdown_of(const std::vector<Block>& blocks) {
  const std::string file = written(Format::md, {{.blocks = blocks}});
  return file.empty() ? file : file.substr(file.find("\n\n") + 2);
}

inline std::string html_of(const std::vector<Block>& blocks) {
  return written(Format::html, {{.blocks = blocks}});
}

inline std::string times(int count, std::string_view text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

inline const std::string& any_of(const Strings& choices, std::mt19937& random) {
  return choices[random() % choices.size()];
}

}  // namespace fovea::documents::markup_test
