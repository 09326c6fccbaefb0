#include "documents/markup/embedded_markup.h"

#include <utility>

#include "documents/markup/maths.h"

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
    } else {
      at = finder.after(at);
    }
  }
  return all_embedded;
}

}  // namespace fovea::documents::markup
