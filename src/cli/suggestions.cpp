#include "cli/suggestions.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/strings.h"
#include "cli/arguments.h"

namespace fovea::cli {
namespace {

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

std::string bare_word(std::string_view word) {
  return lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

/// Lower is likelier. A word that was cut short comes after every misspelling.
std::optional<std::size_t> slip_cost(const std::string& typed, const std::string& word) {
  const std::size_t most_edits = typed.size() < 3 ? 0 : std::min<std::size_t>(1 + typed.size() / 6, 3);
  const std::size_t edits = edit_distance(typed, word);
  const bool is_part = typed.size() >= 2 && (word.starts_with(typed) || word.find('/' + typed) != word.npos);
  return edits <= most_edits || is_part ? std::optional(edits) : std::nullopt;
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  const std::string bare = bare_word(typed);
  std::optional<std::size_t> least;
  std::string_view best;
  for (const std::string& word : known) {
    if (word == typed) return "";
    const std::optional<std::size_t> cost = slip_cost(bare, bare_word(word));
    if (!cost || (least && *least <= *cost)) continue;
    least = cost;
    best = word;
  }
  return least ? fmt::format("; did you mean {}?", best) : "";
}

std::string as_alternatives(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words)
    text += (text.empty() ? "" : &word == &words.back() ? " or " : ", ") + word;
  return text;
}

void refuse_choice(std::string_view flag, const std::string& typed, const std::vector<std::string>& words) {
  throw UsageError(fmt::format("{} takes {}, not '{}'{}", flag, as_alternatives(words), typed,
                               did_you_mean(typed, words)));
}

}  // namespace fovea::cli
