#include "documents/markup/html_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "documents/markup/entities.h"
#include "documents/markup/maths.h"
#include "documents/markup/otsl.h"
#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

/// Spans beyond this column or longer than this are cut, so that a few bytes cannot ask for a huge grid.
constexpr int kLongestSpan = 256;
constexpr std::size_t kLongestHtmlTag = 256;

struct Element {
  std::string_view name;
  std::string_view opening;  ///< what it adds to a cell's text
  std::string_view closing;
  bool is_structure = false;
};

constexpr Element kElements[] = {
    {"table", " ", " ", true},
    {"thead", "", "", true},
    {"tbody", "", "", true},
    {"tfoot", "", "", true},
    {"tr", " ", " ", true},
    {"td", " ", " ", true},
    {"th", " ", " ", true},
    {"caption", " ", " ", true},
    {"col", "", "", true},
    {"colgroup", "", "", true},
    {"sup", "\\(^{", "}\\)"},
    {"sub", "\\(_{", "}\\)"},
    {"br", "\n", "\n"},
    {"p", "", "\n"},
    {"div", "", "\n"},
    {"li", "", "\n"},
    {"ul"},
    {"ol"},
    {"b"},
    {"i"},
    {"u"},
    {"em"},
    {"strong"},
    {"span"},
    {"code"},
};

struct HtmlTag {
  Element element;
  std::size_t size = 0;
  bool closes = false;
  int rows = 1;
  int columns = 1;
};

/// Takes one `name=value` off the front. A bare name is refused, since "a<b and c>d" holds no tag.
bool take_attribute(std::string_view& text, HtmlTag& tag) {
  const std::size_t equals = skip(text, 0, [](char c) { return is_alphanumeric(c) || c == '-'; });
  if (char_at(text, equals) != '=') return false;
  const char quote = char_at(text, equals + 1);
  const bool is_quoted = is_among(quote, "\"'");
  const std::size_t start = equals + (is_quoted ? 2 : 1);
  const std::size_t end = is_quoted ? text.find(quote, start) : text.find_first_of("> \n", start);
  if (end == kNowhere) return false;

  const std::string name = lower_case(text.substr(0, equals));
  const std::string_view digits = text.substr(start, skip(text, start, is_digit) - start);
  const int span = std::max(number_up_to(digits, kLongestSpan), 1);
  if (name == "rowspan") tag.rows = span;
  if (name == "colspan") tag.columns = span;
  text.remove_prefix(end + (is_quoted ? 1 : 0));
  return true;
}

std::optional<HtmlTag> leading_html_tag(std::string_view text) {
  if (!text.starts_with('<')) return std::nullopt;
  text = text.substr(0, kLongestHtmlTag);
  const bool closes = text.starts_with("</");
  const std::size_t start = closes ? 2 : 1;
  const std::size_t end = skip(text, start, is_letter);
  const auto* const element =
      std::ranges::find(kElements, lower_case(text.substr(start, end - start)), &Element::name);
  if (element == std::end(kElements)) return std::nullopt;

  HtmlTag tag = {.element = *element, .closes = closes};
  std::string_view rest = text.substr(end);
  do {
    rest.remove_prefix(skip(rest, 0, [](char c) { return is_space(c) || c == '/'; }));
  } while (take_attribute(rest, tag));
  if (!rest.starts_with('>')) return std::nullopt;
  tag.size = text.size() - rest.size() + 1;
  return tag;
}

class HtmlTableParser {
 public:
  explicit HtmlTableParser(const Answer& answer) : caption_confidence_(answer), confidence_(answer) {}

  bool is_done() const { return depth_ == 0; }

  /// Whether the text has a place in the table.
  bool add_text(std::string_view text) {
    if (place_ == Place::nowhere) return trimmed(text).empty();
    (place_ == Place::cell ? confidence_ : caption_confidence_).add(text);
    text_ += without_entities(text);
    return true;
  }

  void add_tag(const HtmlTag& tag) {
    const std::string_view name = tag.element.name;
    const bool is_inner = depth_ > 1 || (name == "table" && !tag.closes);  // it becomes its cell's text
    if (name == "table") depth_ += tag.closes ? -1 : 1;
    if (is_inner || !tag.element.is_structure) {
      const std::string_view more = tag.closes ? tag.element.closing : tag.element.opening;
      if (place_ != Place::nowhere && !(more == " " && text_.ends_with(' '))) text_ += more;
      return;
    }
    end_text();
    if (name == "thead" || name == "tbody") is_in_head_ = name == "thead" && !tag.closes;
    if (name == "tr" && (tag.closes || column_ > 0)) {
      ++row_;
      column_ = 0;
    }
    if (tag.closes) return;
    if (name == "caption") place_ = Place::caption;
    if (name == "td" || name == "th") start_cell(tag);
  }

  std::vector<Block> finish() {
    end_text();
    close_up_rows(cells_);
    std::vector<Block> blocks;
    if (Text text = with_maths(caption_, Delimiters::dollars_and_brackets); !text.empty()) {
      blocks.push_back(
          {.kind = BlockKind::caption, .text = std::move(text), .confidence = caption_confidence_.value()});
    }
    if (!cells_.empty()) {
      blocks.push_back(
          {.kind = BlockKind::table, .cells = std::move(cells_), .confidence = confidence_.value()});
    }
    return blocks;
  }

 private:
  enum class Place : std::uint8_t { nowhere, caption, cell };

  bool is_free(int column) const { return column < kLongestSpan && free_from_row_[column] <= row_; }

  void start_cell(const HtmlTag& tag) {
    while (column_ < kLongestSpan && !is_free(column_)) ++column_;
    Cell cell = {.row = row_, .column = column_, .is_header = is_in_head_ || tag.element.name == "th"};
    if (is_free(column_)) {
      cell.rows = tag.rows;
      while (cell.columns < tag.columns && is_free(column_ + cell.columns)) ++cell.columns;
      std::fill_n(free_from_row_.begin() + column_, cell.columns, row_ + cell.rows);
    }
    column_ += cell.columns;
    cells_.push_back(std::move(cell));
    place_ = Place::cell;
  }

  void end_text() {
    if (place_ == Place::cell) cells_.back().text = with_maths(text_, Delimiters::dollars_and_brackets);
    if (place_ == Place::caption) caption_.append(" ").append(text_);
    text_.clear();
    place_ = Place::nowhere;
  }

  int depth_ = 1;
  Place place_ = Place::nowhere;
  std::string text_;
  std::string caption_;
  Confidence caption_confidence_;
  Confidence confidence_;
  std::vector<Cell> cells_;
  int row_ = 0;
  int column_ = 0;
  bool is_in_head_ = false;
  std::array<int, kLongestSpan> free_from_row_ = {};
};

}  // namespace

std::optional<HtmlTable> read_html_table(const Answer& answer, std::string_view text) {
  const std::optional<HtmlTag> first = leading_html_tag(text);
  if (!first || first->element.name != "table" || first->closes) return std::nullopt;
  const std::optional<HtmlTag> second = leading_html_tag(text.substr(skip(text, first->size, is_space)));
  if (!second || !second->element.is_structure || second->element.name == "table") return std::nullopt;

  HtmlTableParser parser(answer);
  std::size_t taken = first->size;
  for (std::size_t at = taken; !parser.is_done(); ++at) {
    const std::optional<HtmlTag> tag = leading_html_tag(text.substr(at));
    if (!tag && at < text.size()) continue;
    if (!parser.add_text(text.substr(taken, at - taken))) break;
    taken = at + (tag ? tag->size : 0);
    if (!tag) break;
    parser.add_tag(*tag);
    at = taken - 1;
  }
  return HtmlTable{text.substr(0, taken), parser.finish()};
}

}  // namespace fovea::documents::markup
