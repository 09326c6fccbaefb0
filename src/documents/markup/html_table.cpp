#include "documents/markup/embedded_markup.h"

#include <gumbo.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>

#include "base/strings.h"
#include "documents/markup/maths.h"
#include "documents/markup/otsl.h"
#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

/// Spans beyond this column or longer than this are cut, so that a few bytes cannot ask for a huge grid.
constexpr int kLongestSpan = 256;
constexpr std::size_t kLongestHtmlTag = 256;

constexpr std::string_view kTableTags[] = {"table", "thead", "tbody",   "tfoot", "tr",
                                           "td",    "th",    "caption", "col",   "colgroup"};
constexpr std::string_view kLineTags[] = {"p", "div", "li"};
constexpr std::string_view kInlineTags[] = {"sup", "sub", "br", "ul",     "ol",   "b",
                                            "i",   "u",   "em", "strong", "span", "code"};

bool is_one_of(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

struct HtmlTag {
  std::string name;
  std::string_view source;
  bool closes = false;
};

/// A tag's first attribute must have a value, so that "a<b and c>d" stays text.
std::optional<HtmlTag> leading_html_tag(std::string_view text) {
  if (!text.starts_with('<')) return std::nullopt;
  const std::size_t close = text.substr(0, kLongestHtmlTag).find_first_of("<>", 1);
  if (char_at(text, close) != '>') return std::nullopt;
  const std::size_t start = text.starts_with("</") ? 2 : 1;
  const std::size_t end = skip(text, start, is_letter);
  const std::string name = lower_case(text.substr(start, end - start));
  const std::size_t attribute = skip(text, end, [](char c) { return is_space(c) || c == '/'; });
  const std::size_t equals = skip(text, attribute, [](char c) { return is_alphanumeric(c) || c == '-'; });
  const bool is_known =
      is_one_of(kTableTags, name) || is_one_of(kLineTags, name) || is_one_of(kInlineTags, name);
  if (!is_known || (attribute != close && (attribute == end || text[equals] != '='))) return std::nullopt;
  return HtmlTag{name, text.substr(0, close + 1), start == 2};
}

/// What a tag within a cell adds to the cell's text. The cells of a nested table become words.
std::string_view text_of_tag(const HtmlTag& tag, std::string_view before) {
  if (tag.name == "sup") return tag.closes ? "}\\)" : "\\(^{";
  if (tag.name == "sub") return tag.closes ? "}\\)" : "\\(_{";
  if (tag.name == "br" || (tag.closes && is_one_of(kLineTags, tag.name))) return "\n";
  return is_one_of(kTableTags, tag.name) && !before.ends_with(' ') ? " " : "";
}

/// Escapes all but complete character references, since HTML would also decode the "&not" in "R&notes".
std::string escaped_for_gumbo(std::string_view text) {
  constexpr std::size_t kLongestNumber = 9;  // gumbo overflows on longer ones
  std::string html;
  for (std::size_t at = 0; at < text.size(); ++at) {
    html += text[at] == '<' ? std::string_view("&lt;") : text.substr(at, 1);
    if (text[at] != '&') continue;
    const bool is_number = char_at(text, at + 1) == '#';
    const std::size_t end = skip(text, at + (is_number ? 2 : 1), is_alphanumeric);
    if (char_at(text, end) != ';' || (is_number && end - at > kLongestNumber)) html += "amp;";
  }
  return html;
}

using GumboTree = std::unique_ptr<GumboOutput, void (*)(GumboOutput*)>;

/// The tree points into `html`.
GumboTree parse_html(const std::string& html) {
  GumboOptions options = kGumboDefaultOptions;
  options.max_errors = 0;
  return {gumbo_parse_with_options(&options, html.data(), html.size()),
          [](GumboOutput* tree) { gumbo_destroy_output(&kGumboDefaultOptions, tree); }};
}

/// Calls `visit` for the node and all below it, in document order.
template <typename Visitor>
void walk(const GumboNode& node, const Visitor& visit) {
  visit(node);
  if (node.type != GUMBO_NODE_ELEMENT) return;
  for (const void* child : std::span(node.v.element.children.data, node.v.element.children.length))
    walk(*static_cast<const GumboNode*>(child), visit);
}

std::string text_under(const GumboNode& root) {
  std::string text;
  walk(root, [&](const GumboNode& node) {
    if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE) text += node.v.text.text;
  });
  return printable(text);
}

int span_of(const GumboNode& cell, const char* name) {
  const GumboAttribute* attribute = gumbo_get_attribute(&cell.v.element.attributes, name);
  const std::string_view value = attribute != nullptr ? attribute->value : "";
  return std::max(number_up_to(value.substr(0, skip(value, 0, is_digit)), kLongestSpan), 1);
}

/// Gives each cell the first place in its row that no span from above covers.
void read_cells(const std::string& html, Block& caption, Block& table) {
  std::array<int, kLongestSpan> free_from_row{};
  std::string caption_text;
  int row = -1;
  int column = 0;
  const auto is_free = [&](int at) { return at < kLongestSpan && free_from_row[at] <= row; };
  walk(*parse_html(html)->root, [&](const GumboNode& node) {
    const GumboTag tag = node.type == GUMBO_NODE_ELEMENT ? node.v.element.tag : GUMBO_TAG_UNKNOWN;
    if (tag == GUMBO_TAG_CAPTION) caption_text += ' ' + text_under(node);
    if (tag == GUMBO_TAG_TR) {
      ++row;
      column = 0;
    }
    if (tag != GUMBO_TAG_TD && tag != GUMBO_TAG_TH) return;
    while (column < kLongestSpan && !is_free(column)) ++column;
    Cell cell = {.text = with_maths(text_under(node), Delimiters::dollars_and_brackets),
                 .row = row,
                 .column = column,
                 .is_header = tag == GUMBO_TAG_TH || node.parent->parent->v.element.tag == GUMBO_TAG_THEAD};
    if (is_free(column)) {
      cell.rows = span_of(node, "rowspan");
      const int columns = span_of(node, "colspan");
      while (cell.columns < columns && is_free(column + cell.columns)) ++cell.columns;
      std::fill_n(free_from_row.begin() + column, cell.columns, row + cell.rows);
    }
    column += cell.columns;
    table.cells.push_back(std::move(cell));
  });
  close_up_rows(table.cells);
  caption.text = with_maths(caption_text, Delimiters::dollars_and_brackets);
}

}  // namespace

std::string without_entities(std::string_view text) {
  // The letter keeps the parser from dropping leading white space.
  return text_under(*parse_html('x' + escaped_for_gumbo(text))->root).substr(1);
}

// gumbo gets only the tags of the outermost table. It would drop text that looks like a tag, and its time is
// quadratic in the depth of nesting.
std::optional<HtmlTable> read_html_table(const AnswerText& answer, std::string_view text) {
  const std::optional<HtmlTag> first = leading_html_tag(text);
  if (!first || first->name != "table" || first->closes) return std::nullopt;
  std::size_t taken = first->source.size();
  const std::optional<HtmlTag> second = leading_html_tag(text.substr(skip(text, taken, is_space)));
  if (!second || !is_one_of(kTableTags, second->name) || second->name == "table") return std::nullopt;

  std::string html = "<table>";
  Confidence of_caption(answer);
  Confidence of_cells(answer);
  Confidence* open = nullptr;  // null outside cells and captions
  for (std::size_t at = taken, depth = 1; depth > 0; ++at) {
    std::optional<HtmlTag> tag = leading_html_tag(text.substr(at));
    if (!tag && at < text.size()) continue;
    const std::string_view words = text.substr(taken, at - taken);
    if (open == nullptr && !trimmed(words).empty()) break;
    if (open != nullptr) open->add(words);
    html += escaped_for_gumbo(words);
    taken = at + (tag ? tag->source.size() : 0);
    if (!tag) break;
    at = taken - 1;

    const bool is_nested = depth > 1 || (tag->name == "table" && !tag->closes);
    if (tag->name == "table") tag->closes ? --depth : ++depth;
    if (is_nested || !is_one_of(kTableTags, tag->name)) {
      if (open != nullptr) html += text_of_tag(*tag, html);
      continue;
    }
    // Without its quotes, a tag surely ends at its ">".
    std::ranges::copy_if(tag->source, std::back_inserter(html), [](char c) { return !is_among(c, "\"'&"); });
    open = nullptr;
    if (!tag->closes && tag->name == "caption") open = &of_caption;
    if (!tag->closes && (tag->name == "td" || tag->name == "th")) open = &of_cells;
  }

  Block caption{.kind = BlockKind::caption, .confidence = of_caption.value()};
  Block table{.kind = BlockKind::table, .confidence = of_cells.value()};
  read_cells(html, caption, table);
  HtmlTable result{text.substr(0, taken)};
  if (!caption.text.empty()) result.blocks.push_back(std::move(caption));
  if (!table.cells.empty()) result.blocks.push_back(std::move(table));
  return result;
}

}  // namespace fovea::documents::markup
