#include "documents/markup/islands.h"

#include <utility>

#include "documents/markup/html_table.h"
#include "documents/markup/maths.h"

namespace fovea::documents::markup {
namespace {

Island maths_island(const Answer& answer, const Maths& maths) {
  Island island = {maths.source, maths.latex};
  if (maths.is_display) {
    Confidence confidence(answer);
    confidence.add(maths.latex);
    island.blocks.push_back({.kind = BlockKind::formula,
                             .text = {{std::string(maths.latex), Span::Style::maths}},
                             .confidence = confidence.value()});
  }
  return island;
}

}  // namespace

std::vector<Island> find_islands(const Answer& answer, std::string_view text) {
  std::vector<Island> islands;
  MathsFinder finder(text, Delimiters::dollars_and_brackets);
  for (std::size_t at = 0; at < text.size();) {
    if (const std::optional<Maths> maths = finder.starting_at(at)) {
      islands.push_back(maths_island(answer, *maths));
      at += maths->source.size();
    } else if (std::optional<HtmlTable> table = read_html_table(answer, text.substr(at))) {
      at += table->source.size();
      if (!table->blocks.empty())
        islands.push_back({.source = table->source, .blocks = std::move(table->blocks)});
    } else {
      at = finder.after(at);
    }
  }
  return islands;
}

}  // namespace fovea::documents::markup
