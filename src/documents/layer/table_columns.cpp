#include <cmath>
#include <map>
#include <utility>

#include "documents/layer/table.h"
#include "documents/tidy/letters.h"
#include "documents/tidy/tidy.h"

namespace fovea::documents::layer {
namespace {

using Phrases = std::vector<Line>;

constexpr float kNarrowestColumnGap = 0.5F;  // in ems
constexpr float kSameRule = 3;               // in points, which takes a double rule for one

/// Such as "1,200" or "0.5", but not "200", which may be the second half of "1 200".
bool is_whole_number(const Word& word) {
  return word.text.find_first_not_of("0123456789.,%-$") == std::string::npos &&
         word.text.find_first_of(".,") < word.text.size() - 1;
}

/// Also divides between numbers, and at a small gap that the file draws no space for, as it does elsewhere.
Phrases cell_phrases(const Line& line, const Sheet& sheet) {
  Phrases phrases;
  for (const Line& phrase : phrases_of(line, sheet, kNarrowestColumnGap)) {
    Words open;
    for (const Word* word : phrase.words) {
      const Word* last = open.empty() ? nullptr : open.back();
      const float gap = last != nullptr ? (word->area.left - last->area.right) / word->size : 0;
      const bool lacks_space = sheet.has_spaces && gap > 0.2F && gap < kNarrowestColumnGap &&
                               !last->ends_in_space && !sheet.is_mirrored && !is_marker(*last) &&
                               last->text.size() > 1 && !letters::is_unspaced(letters::first_of(word->text));
      if (lacks_space || (gap > 0.2F && is_whole_number(*last) && is_whole_number(*word))) {
        phrases.push_back(line_of(std::exchange(open, {})));
      }
      open.push_back(word);
    }
    phrases.push_back(line_of(std::move(open)));
  }
  return phrases;
}

/// The places of the rules that run through `area`, where `along` is its extent along them.
std::vector<float> rule_places(std::span<const Rule> rules, Rule along, float shortest) {
  std::vector<float> places;
  for (const Rule& rule : rules) {
    const bool is_inside = std::min(rule.to, along.to) - std::max(rule.from, along.from) >= shortest;
    if (is_inside && (places.empty() || rule.at > places.back() + kSameRule)) places.push_back(rule.at);
  }
  return places;
}

/// The valleys in the number of phrases that cover each x.
std::vector<ColumnEdge> valleys_of(const std::vector<Phrases>& lines) {
  std::map<float, int> steps;
  for (const Phrases& phrases : lines) {
    for (const Line& phrase : phrases) {
      ++steps[phrase.area.left];
      --steps[phrase.area.right];
    }
  }
  std::vector<ColumnEdge> valleys;
  std::optional<float> floor;
  for (const auto& [x, step] : steps) {
    if (step > 0 && floor) valleys.push_back({(*floor + x) / 2});
    if (step != 0) floor = step < 0 ? std::optional(x) : std::nullopt;
  }
  return valleys;
}

struct EdgeVotes {
  float parted = 0;   ///< lines with a phrase in each of its two columns
  float crossed = 0;  ///< lines with a phrase across it
  float filled = 0;   ///< lines with a phrase in either column
  float aligned = 0;  ///< parted lines whose second phrase lines up with the last one, or is a number
  bool parts_header = false;
};

EdgeVotes votes_on(const std::vector<Phrases>& lines, float before, float x, float after) {
  EdgeVotes votes;
  const Area* last = nullptr;
  for (const Phrases& phrases : lines) {
    const auto next =
        std::ranges::upper_bound(phrases, x, {}, [](const Line& phrase) { return phrase.area.right; });
    const bool has_left = next != phrases.begin() && next[-1].area.right > before;
    const bool has_right = next != phrases.end() && next->area.left < after;
    votes.filled += has_left || has_right ? 1 : 0;
    if (has_right && next->area.left < x) {
      // A section's title may run across any column.
      votes.crossed += phrases.size() == 1 ? 0.3F : 1;
    } else if (has_left && has_right) {
      ++votes.parted;
      const bool is_aligned = last == nullptr || std::abs(last->left - next->area.left) < 1 ||
                              std::abs(last->x() - next->area.x()) < 1 ||
                              count_words(next->words) + count_words({next[-1].words.back()}) == 0;
      votes.aligned += is_aligned ? 1 : 0;
      last = &next->area;
      votes.parts_header = votes.parts_header || votes.filled == 1;
    }
  }
  return votes;
}

/// Drops the least supported edge until all are supported.
void drop_weak_edges(std::vector<ColumnEdge>& edges, const std::vector<Phrases>& lines, bool is_grid) {
  const auto support = [&](std::size_t i) {
    if (edges[i].is_ruled) return kFar;
    const auto [parted, crossed, filled, aligned, parts_header] = votes_on(
        lines, i > 0 ? edges[i - 1].x : -kFar, edges[i].x, i + 1 < edges.size() ? edges[i + 1].x : kFar);
    if (is_grid && parted > 0 && 2 * aligned <= parted) return -1.0F;  // the spaces of justified text
    if (parts_header && crossed == 0 && parted >= 2) return parted;
    // Between upright rules, a gap must otherwise run through most rows to be a column's edge.
    return parted - (is_grid ? std::max({2.5F, 0.45F * filled, 2 * crossed}) : 0.9F * crossed);
  };
  std::vector<float> supports;
  for (std::size_t i = 0; i < edges.size(); ++i) supports.push_back(support(i));
  while (!edges.empty()) {
    const auto weakest = std::ranges::min_element(supports) - supports.begin();
    if (supports[weakest] > 0) return;
    edges.erase(edges.begin() + weakest);
    supports.erase(supports.begin() + weakest);
    for (const auto i : {weakest - 1, weakest}) {
      if (i >= 0 && i < std::ssize(edges)) supports[i] = support(i);
    }
  }
}

int column_at(const std::vector<ColumnEdge>& edges, float x) {
  return static_cast<int>(std::ranges::lower_bound(edges, x, {}, &ColumnEdge::x) - edges.begin());
}

/// Where a rule and a gap, or two rules, have nothing between them, one edge is enough.
void drop_empty_columns(std::vector<ColumnEdge>& edges, const std::vector<Phrases>& lines) {
  std::vector<bool> is_used(edges.size() + 1);
  for (const Phrases& phrases : lines) {
    for (const Line& phrase : phrases) is_used[column_at(edges, phrase.area.x())] = true;
  }
  std::vector<ColumnEdge> kept;
  bool has_text = false;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    has_text = has_text || is_used[i];
    if (is_used[i]) {
      kept.push_back(edges[i]);
    } else if (has_text && !kept.back().is_ruled) {
      kept.back() = edges[i];
    }
  }
  if (!is_used.back() && !kept.empty()) kept.pop_back();
  edges = std::move(kept);
}

std::vector<ColumnEdge> column_edges(const std::vector<Phrases>& lines, const Area& text,
                                     const Sheet& sheet) {
  constexpr std::size_t kMostEdges = 1000;
  std::vector<ColumnEdge> ruled;
  for (const float x : rule_places(rules_between(sheet.down, text.left, text.right),
                                   {0, text.top, text.bottom}, 0.8F * lines.front().front().size)) {
    ruled.push_back({x, true});
  }
  std::vector<ColumnEdge> edges = valleys_of(lines);
  edges.resize(std::min(edges.size(), kMostEdges));
  edges.insert(edges.end(), ruled.begin(), ruled.end());
  std::ranges::sort(edges, {}, &ColumnEdge::x);
  drop_weak_edges(edges, lines, !ruled.empty());
  drop_empty_columns(edges, lines);
  return edges;
}

/// Parts numbers that stand so close that they made one phrase across an edge.
Phrases parted_at_edges(const Phrases& phrases, const std::vector<ColumnEdge>& edges) {
  Phrases parts;
  for (const Line& phrase : phrases) {
    Words open;
    for (const Word* word : phrase.words) {
      const Word* last = open.empty() ? nullptr : open.back();
      if (last != nullptr && phrases.size() > 1 && is_spaced(*last, *word) &&
          column_at(edges, last->area.x()) != column_at(edges, word->area.x()) &&
          ((is_quantity(last->text) && is_quantity(word->text)) ||
           (word->area.left - last->area.right > (word->is_monospaced ? 0.8F : 0.4F) * word->size &&
            last->text.size() > 1))) {
        parts.push_back(line_of(std::exchange(open, {})));
      }
      open.push_back(word);
    }
    parts.push_back(line_of(std::move(open)));
  }
  return parts;
}

void add_entries(TableText& text, TableLine& line, const Phrases& phrases, const Sheet& sheet) {
  std::vector<Entry>& entries = line.entries;
  for (const Line& phrase : parted_at_edges(phrases, text.edges)) {
    const float slack = std::min(0.3F * phrase.size, phrase.area.width() / 2);
    Entry entry{phrase, column_at(text.edges, phrase.area.left + slack),
                column_at(text.edges, phrase.area.right - slack)};
    entry.last = std::max(entry.first, entry.last);
    // Of two phrases in one column, one that comes from another gives way.
    if (!entries.empty() && entries.back().last >= entry.first) {
      Entry& before = entries.back();
      if (before.first < entry.first) {
        before.last = entry.first - 1;
        ++text.strays;
      } else if (entry.last > before.last && column_at(text.edges, phrase.area.x()) > before.last) {
        entry.first = before.last + 1;
        ++text.strays;
      } else {
        text.strays +=
            is_whole_number(*before.line.words.back()) && is_whole_number(*phrase.words.front()) ? 1 : 0;
        before.line.words.insert(before.line.words.end(), phrase.words.begin(), phrase.words.end());
        before.line = line_of(std::move(before.line.words));
        before.last = std::max(before.last, entry.last);
        continue;
      }
    }
    entries.push_back(std::move(entry));
  }
  for (Entry& entry : entries) {
    entry.is_quantity = is_quantity(string_of(entry.line, sheet));
    if (entry.first == entry.last) text.columns[entry.first].add(entry.line.area);
  }
}

}  // namespace

const Entry* TableLine::in_column(int column) const {
  const auto found = std::ranges::lower_bound(entries, column, {}, &Entry::last);
  return found != entries.end() && found->first <= column ? &*found : nullptr;
}

TableText text_in_columns(const Words& words, const Area& area, const Sheet& sheet) {
  const Area inner = area_of(words);
  const std::vector<float> levels = rule_places(rules_between(sheet.across, inner.top, inner.bottom),
                                                {0, inner.left, inner.right}, 1.5F * words.front()->size);
  std::map<int, Words> bands;
  for (const Word* word : words)
    bands[static_cast<int>(std::ranges::lower_bound(levels, word->area.y()) - levels.begin())].push_back(
        word);

  TableText text{.area = area};
  std::vector<Phrases> phrases;
  for (const auto& [band, own] : bands) {
    for (const Line& line : lines_of(own)) {
      text.lines.push_back({{}, line.area, line.baseline, line.size, band});
      phrases.push_back(cell_phrases(line, sheet));
    }
  }
  text.edges = column_edges(phrases, inner, sheet);
  text.is_grid = 2 * std::ranges::count(text.edges, true, &ColumnEdge::is_ruled) > std::ssize(text.edges);
  text.columns.resize(text.edges.size() + 1);
  for (std::size_t i = 0; i < phrases.size(); ++i) add_entries(text, text.lines[i], phrases[i], sheet);
  for (std::size_t i = 0; Area & column : text.columns) {
    if (column.width() < 0) {
      column = {i > 0 ? text.edges[i - 1].x : inner.left, inner.top,
                i < text.edges.size() ? text.edges[i].x : inner.right, inner.bottom};
    }
    ++i;
  }
  return text;
}

}  // namespace fovea::documents::layer
