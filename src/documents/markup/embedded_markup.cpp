#include "documents/markup/embedded_markup.h"

#include <utility>

#include "documents/markup/labelled.h"
#include "documents/markup/maths.h"
#include "documents/markup/otsl.h"
#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

EmbeddedMarkup embedded_maths(const AnswerText& answer, const Maths& maths) {
  EmbeddedMarkup embedded = {maths.source, maths.latex};
  if (maths.is_display) {
    Confidence confidence(answer);
    confidence.add(maths.latex);
    embedded.blocks.push_back({.kind = BlockKind::formula,
                               .text = {{std::string(maths.latex), Span::Style::maths}},
                               .confidence = confidence.value()});
  }
  return embedded;
}

constexpr std::string_view kRowEnd = "<nl>";
constexpr std::size_t kCellTagSize = 6;

std::optional<Otsl::CellRole> leading_cell_tag(std::string_view text) {
  using enum Otsl::CellRole;
  if (text.starts_with("<fcel>") || text.starts_with("<ecel>")) return body;
  if (text.starts_with("<ucel>") || text.starts_with("<xcel>")) return joins_up;
  return text.starts_with("<lcel>") ? std::optional(joins_left) : std::nullopt;
}

/// The OTSL that `text` starts with. It has no tags around it, so it ends with a row that no cell follows, or
/// at a blank line. A lone tag is text.
std::optional<EmbeddedMarkup> embedded_otsl(const AnswerText& answer, std::string_view text) {
  if (!leading_cell_tag(text)) return std::nullopt;
  Otsl table;
  Confidence confidence(answer);
  std::size_t end = 0, tags = 0;
  for (std::size_t at = 0; const auto role = leading_cell_tag(text.substr(at)); ++tags) {
    const auto ends_cell = [](std::string_view rest) {
      return rest.empty() || leading_cell_tag(rest) || rest.starts_with(kRowEnd) || rest.starts_with("\n\n");
    };
    at += kCellTagSize;
    for (end = at; !ends_cell(text.substr(end));) ++end;
    table.add(*role);
    table.add_text(text.substr(at, end - at));
    confidence.add(text.substr(at, end - at));
    at = end;
    if (!text.substr(end).starts_with(kRowEnd)) continue;
    table.end_row();
    ++tags;
    end += kRowEnd.size();
    at = skip(text, end, is_space);
    if (contains(text.substr(end, at - end), "\n\n")) at = end;
  }
  if (tags < 2) return std::nullopt;
  const auto parse = [](std::string_view cell) { return with_maths(cell, Delimiters::dollars_and_brackets); };
  return EmbeddedMarkup{
      .source = text.substr(0, end),
      .blocks = {
          {.kind = BlockKind::table, .cells = table.take_cells(parse), .confidence = confidence.value()}}};
}

/// OvisOCR2 gives a picture's box as the name of its file.
std::optional<EmbeddedMarkup> embedded_picture(std::string_view text) {
  constexpr std::string_view kStart = "<img src=\"images/bbox_", kEnd = ".jpg\" />";
  constexpr std::size_t kLongestPictureTag = 64;
  if (!text.starts_with(kStart)) return std::nullopt;
  const std::size_t end = text.substr(0, kLongestPictureTag).find(kEnd);
  if (end == kNowhere) return std::nullopt;
  const std::optional<Box> box = box_in_thousandths(text.substr(kStart.size(), end - kStart.size()), "_");
  if (!box) return std::nullopt;
  return EmbeddedMarkup{.source = text.substr(0, end + kEnd.size()),
                        .blocks = {{.kind = BlockKind::picture, .box = box}}};
}

}  // namespace

std::vector<EmbeddedMarkup> find_embedded_markup(const AnswerText& answer, std::string_view text) {
  std::vector<EmbeddedMarkup> all_embedded;
  MathsFinder finder(text, Delimiters::dollars_and_brackets);
  for (std::size_t at = 0; at < text.size();) {
    if (const std::optional<Maths> maths = finder.starting_at(at)) {
      all_embedded.push_back(embedded_maths(answer, *maths));
      at += maths->source.size();
    } else if (std::optional<HtmlTable> table = read_html_table(answer, text.substr(at))) {
      at += table->source.size();
      if (!table->blocks.empty())
        all_embedded.push_back({.source = table->source, .blocks = std::move(table->blocks)});
    } else if (std::optional<EmbeddedMarkup> found = text.substr(at, 2) == "<i"
                                                         ? embedded_picture(text.substr(at))
                                                         : embedded_otsl(answer, text.substr(at))) {
      at += found->source.size();
      all_embedded.push_back(std::move(*found));
    } else {
      at = finder.after(at);
    }
  }
  return all_embedded;
}

}  // namespace fovea::documents::markup
