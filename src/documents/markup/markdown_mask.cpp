#include "documents/markup/markdown_mask.h"

#include <algorithm>

#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

/// A punctuation mark, like the characters that it hides, but one without any meaning in Markdown.
constexpr char kMask = '%';

/// md4c pads every row to the full width, so a wider table stays text.
constexpr std::size_t kWidestPipeTable = 128;

/// The pipes that separate a row's cells.
std::vector<const char*> inner_pipes(std::string_view row) {
  row = trimmed(row);
  row.remove_prefix(skip(row, 0, [](char c) { return c == '>' || c == ' '; }));
  std::vector<const char*> pipes;
  for (std::size_t at = 0; at + 1 < row.size(); at += row[at] == '\\' ? 2 : 1) {
    if (row[at] == '|' && at > 0) pipes.push_back(&row[at]);
  }
  return pipes;
}

bool is_table_rule(std::string_view line) {
  return contains(line, "|") && contains(line, "-") && line.find_first_not_of("|-:> \t") == kNowhere;
}

/// Leaves a row's surplus cells in its last one.
void mask_surplus_pipes(std::string& markdown) {
  const auto keep_pipes = [&](std::string_view row, std::size_t count) {
    const std::vector<const char*> pipes = inner_pipes(row);
    for (std::size_t i = count; i < pipes.size(); ++i) markdown[pipes[i] - markdown.data()] = kMask;
  };
  std::size_t allowed = kNowhere;
  std::string_view previous;
  for (std::string_view rest = markdown; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (trimmed(line).empty()) allowed = kNowhere;
    if (is_table_rule(line)) {
      allowed = std::min(allowed, inner_pipes(line).size());
      keep_pipes(previous, allowed);
      if (allowed >= kWidestPipeTable) markdown[line.data() - markdown.data()] = kMask;
    }
    keep_pipes(line, allowed);
    previous = line;
  }
}

/// md4c would copy what follows a fence in order to unescape it, and its place would be lost.
void mask_escapes_after_fences(std::string& markdown) {
  bool is_after_fence = false;
  for (std::size_t at = 0; at < markdown.size(); ++at) {
    const std::string_view next = std::string_view(markdown).substr(at, 3);
    is_after_fence = next == "```" || next == "~~~" || (is_after_fence && next[0] != '\n');
    if (is_after_fence && is_among(next[0], "\\&")) markdown[at] = kMask;
  }
}

}  // namespace

std::string_view unfenced(std::string_view markdown) {
  std::string_view rest = trimmed(markdown);
  const std::string_view first = take_line(rest);
  const std::string_view fence = first.substr(0, first.find_first_not_of('`'));
  const std::string_view language = trimmed(first.substr(fence.size()));
  if (fence.size() < 3 || (language != "markdown" && language != "md")) return markdown;

  // Models do not lengthen the outer fence, so inner ones are told by their pairing.
  const std::string_view inside = rest;
  bool is_in_code = false;
  bool may_have_ended = false;
  while (!rest.empty()) {
    const std::string_view line = take_line(rest);
    if (!line.starts_with(fence)) continue;
    const bool is_bare = trimmed(line) == fence;
    if (is_bare && !is_in_code && rest.empty()) return {inside.data(), line.data()};
    if (!is_bare && is_in_code) return markdown;
    is_in_code = !is_in_code;
    may_have_ended = is_in_code && is_bare;
  }
  return may_have_ended ? markdown : inside;
}

bool crosses_code(const EmbeddedMarkup& embedded, std::string_view markdown) {
  const bool starts_code = char_at(markdown, embedded.source.data() - markdown.data() - 1) == '`';
  return starts_code || contains(embedded.source, embedded.latex.empty() ? "```" : "`") ||
         contains(embedded.source, "\n~~~");
}

std::string masked(std::string_view markdown, const std::vector<EmbeddedMarkup>& all_embedded) {
  std::string copy(markdown);
  std::ranges::replace_if(
      copy, [](char c) { return c == '[' || c == '<'; }, kMask);
  for (const EmbeddedMarkup& embedded : all_embedded) {
    std::fill_n(copy.begin() + (embedded.source.data() - markdown.data()), embedded.source.size(), kMask);
  }
  mask_surplus_pipes(copy);
  mask_escapes_after_fences(copy);
  return copy;
}

}  // namespace fovea::documents::markup
