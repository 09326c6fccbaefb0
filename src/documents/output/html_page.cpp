#include <fmt/core.h>

#include <utility>

#include "documents/markup/text.h"
#include "documents/output/formats.h"
#include "documents/output/layout.h"

namespace fovea::documents::output {
namespace {

constexpr std::string_view kHtmlPolicy =
    "default-src 'none'; img-src 'self' file: data:; style-src 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'";

constexpr std::string_view kStyleSheet = R"(:root { color-scheme: light dark; }
body { max-width: 48rem; margin: 0 auto; padding: 1rem; font: 1rem/1.55 system-ui, sans-serif; }
main { overflow-wrap: break-word; }
section { overflow-x: auto; }
section + section { margin-top: 2rem; padding-top: 1rem; border-top: 1px solid #8885; }
h1, h2, h3, h4, h5, h6 { line-height: 1.25; }
p { white-space: pre-wrap; }
pre { padding: .75rem 1rem; border-radius: .375rem; background: #8882; overflow-x: auto; }
table { margin: 1rem 0; border-collapse: collapse; }
th, td { padding: .25rem .6rem; border: 1px solid #8886; text-align: start; vertical-align: top; }
th { background: #8882; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
caption, figcaption, .caption, .footnote { padding: .25rem 0; font-size: .9em; text-align: start; }
.checkbox { list-style: none; }
.math { font-family: ui-monospace, monospace; font-size: .9em; }
div.math { margin: 1rem 0; text-align: center; }
)";

std::string html_escaped(std::string_view bytes) {
  return replaced(replaced(replaced(markup::printable(bytes), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string html_attribute(std::string_view bytes) {
  return replaced(html_escaped(bytes), "\"", "&quot;");
}

/// `opening` is a name and any attributes.
std::string element(std::string_view opening, std::string_view inside) {
  return fmt::format("<{}>{}</{}>", opening, inside, opening.substr(0, opening.find(' ')));
}

std::string html_text(const Text& text) {
  constexpr std::string_view kOpenings[] = {"", R"(span class="math")", "code", "em", "strong"};  // by style
  std::string html;
  for (const Span& span : text) {
    std::string words = html_escaped(span.text);
    if (span.style != Span::Style::maths) words = replaced(words, "\n", "<br>");
    html +=
        span.style == Span::Style::plain ? words : element(kOpenings[static_cast<int>(span.style)], words);
  }
  return html;
}

/// Writes one run of items.
class HtmlList {
 public:
  void add(const Block& item, const PageComments& comments) {
    const std::size_t depth = nesting_.depth_of(item);
    const std::optional<int> number = item_number(item);
    const std::string_view name = number ? "ol" : "ul";
    close_to(depth + 1);
    if (open_.size() > depth && open_.back() != name) close_to(depth);
    if (open_.size() > depth) {
      html_ += "</li>\n";
    } else {
      html_ += fmt::format("<{}>\n", open_.emplace_back(name));
    }
    if (item.kind == BlockKind::checkbox) {
      html_ += fmt::format(R"(<li class="checkbox">{} )", item.is_checked ? "☑" : "☐");
    } else {
      html_ += number ? fmt::format(R"(<li value="{}">)", *number) : "<li>";
    }
    html_ += html_text(item.text) + comments.on(&item, "");
  }

  std::string finish() {
    close_to(0);
    return std::exchange(*this, {}).html_;
  }

 private:
  void close_to(std::size_t lists) {
    for (; open_.size() > lists; open_.pop_back()) html_ += fmt::format("</li>\n</{}>\n", open_.back());
  }

  ListNesting nesting_;
  std::vector<std::string_view> open_;
  std::string html_;
};

std::string html_cell(const Cell& cell) {
  std::string opening = cell.is_header ? "th" : "td";
  if (cell.columns > 1) opening += fmt::format(R"( colspan="{}")", cell.columns);
  if (cell.rows > 1) opening += fmt::format(R"( rowspan="{}")", cell.rows);
  return element(opening, html_text(cell.text));
}

std::string html_table(const std::vector<Cell>& cells, const Block* caption) {
  std::string html = "\n";
  if (caption != nullptr) html += element("caption", html_text(caption->text)) + '\n';
  for (const std::vector<GridSlot>& slots : grid_of(cells).rows) {
    std::string row;
    for (const GridSlot& slot : slots) {
      if (!slot.is_covered) row += html_cell(slot.cell != nullptr ? *slot.cell : Cell());
    }
    html += element("tr", row) + '\n';
  }
  return element("table", html) + '\n';
}

std::string html_block(const Block& block) {
  switch (block.kind) {
    case BlockKind::title:
    case BlockKind::heading:
      return element(fmt::format("h{}", heading_rank(block)), html_text(block.text));
    case BlockKind::code:
      return element("pre", element("code", html_escaped(markup::joined(block.text))));
    case BlockKind::formula:
      return element(R"(div class="math")", html_escaped(markup::joined(block.text)));
    case BlockKind::footnote:
      return element(R"(p class="footnote")", html_text(block.text));
    case BlockKind::caption:
      return element(R"(p class="caption")", html_text(block.text));
    default:
      return element("p", html_text(block.text));
  }
}

std::string html_contents(const Block& block, const Block* caption) {
  return (block.text.empty() ? "" : html_block(block) + '\n') +
         (block.cells.empty() ? "" : html_table(block.cells, caption));
}

std::string html_figure(const Block& picture, std::string_view url, const Block* caption) {
  std::string html = url.empty() ? "\n<!-- picture -->\n"
                                 : fmt::format("\n<img src=\"{}\" alt=\"{}\">\n", html_attribute(url),
                                               html_attribute(figure_name(picture)));
  html += html_contents(picture, nullptr);
  if (caption != nullptr) html += element("figcaption", html_text(caption->text)) + '\n';
  return element("figure", html) + '\n';
}

}  // namespace

std::string html_head(std::string_view name) {
  const std::string title = markup::on_one_line(html_escaped(name));
  return fmt::format(R"(<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>
{}</style>
</head>
<body>
<main>
)",
                     kHtmlPolicy, title.empty() ? "Document" : title, kStyleSheet);
}

std::string html_page(const Page& page, const FigureLink& link) {
  const std::vector<const Block*> body = body_of(page);
  if (body.empty() && page.concerns.empty()) return {};
  const PageComments comments(page);
  std::string html = comments.on(nullptr, "\n") + '\n';
  HtmlList list;
  for (std::size_t i = 0; i < body.size(); ++i) {
    const Block* caption = i + 1 < body.size() && is_caption_of(*body[i], *body[i + 1]) ? body[i++] : nullptr;
    const Block& block = *body[i];
    if (is_item(block)) {
      list.add(block, comments);
      continue;
    }
    html += list.finish();
    html += block.kind == BlockKind::picture ? html_figure(block, figure_url(page, block, link), caption)
                                             : html_contents(block, caption);
    const std::string remarks =
        (caption != nullptr ? comments.on(caption, "") : "") + comments.on(&block, "");
    if (!remarks.empty()) html += remarks + '\n';
  }
  return element(fmt::format(R"(section id="page-{}")", page.number), html + list.finish()) + '\n';
}

}  // namespace fovea::documents::output
