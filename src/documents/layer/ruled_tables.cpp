#include <cmath>
#include <map>
#include <numeric>

#include "documents/layer/regions.h"

namespace fovea::documents::layer {
namespace {

constexpr float kMeetingRules = 3;  // in points

/// Level and upright rules that meet.
struct Lattice {
  std::vector<Rule> across;
  std::vector<Rule> down;
  Area area;
};

std::vector<Lattice> lattices_of(const Sheet& sheet) {
  const std::size_t level = sheet.across.size();
  std::vector<std::size_t> parents(level + sheet.down.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](std::size_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  for (std::size_t i = 0; i < level; ++i) {
    const Rule& rule = sheet.across[i];
    for (const Rule& upright :
         rules_between(sheet.down, rule.from - kMeetingRules, rule.to + kMeetingRules)) {
      if (rule.at >= upright.from - kMeetingRules && rule.at <= upright.to + kMeetingRules)
        parents[root(level + (&upright - sheet.down.data()))] = root(i);
    }
  }
  std::map<std::size_t, Lattice> by_root;
  for (std::size_t i = 0; i < parents.size(); ++i) {
    Lattice& lattice = by_root[root(i)];
    const Rule& rule = i < level ? sheet.across[i] : sheet.down[i - level];
    (i < level ? lattice.across : lattice.down).push_back(rule);
    lattice.area.add(i < level ? Area{rule.from, rule.at, rule.to, rule.at}
                               : Area{rule.at, rule.from, rule.at, rule.to});
  }
  std::vector<Lattice> lattices;
  for (auto& [index, lattice] : by_root) {
    const Area& area = lattice.area;
    std::erase_if(lattice.down, [&](const Rule& rule) {
      return rule.at < area.left + 2 * kMeetingRules || rule.at > area.right - 2 * kMeetingRules;
    });
    if (!lattice.down.empty() && !lattice.across.empty()) lattices.push_back(std::move(lattice));
  }
  // A table within a frame comes first.
  std::ranges::stable_sort(lattices, {}, [](const Lattice& lattice) { return lattice.area.size(); });
  return lattices;
}

Words words_in(Words words, const Area& area) {
  return take_words(words, area);
}

/// Whether the words are a caption, notes or prose, and no rows.
bool is_running_prose(const Words& words, const Sheet& sheet) {
  constexpr int kLongestHeading = 12;
  const std::vector<Line> lines = lines_of(words);
  const auto rows = std::ranges::count_if(
      lines, [&](const Line& line) { return phrases_of(line, sheet, 1.5F).size() > 1; });
  return !lines.empty() && (is_caption(lines.front(), sheet) ||
                            (3 * rows < std::ssize(lines) && count_words(words) > kLongestHeading));
}

/// Leaves out a title or notes within the frame, and takes in rows between further rules of the same length.
Area table_area(const Lattice& lattice, const Words& words, const Sheet& sheet) {
  Area area = lattice.area;
  const float top = std::ranges::min(lattice.down, {}, &Rule::from).from,
              bottom = std::ranges::max(lattice.down, {}, &Rule::to).to;
  const auto between = [&](float from, float to) {
    return words_in(words, {area.left, from, area.right, to});
  };
  const auto holds_rows = [&](const Rule& rule, float from, float to) {
    if (std::abs(rule.from - area.left) > kMeetingRules || std::abs(rule.to - area.right) > kMeetingRules)
      return false;
    const std::vector<Line> lines = lines_of(between(from, to));
    if (lines.empty() || is_running_prose(between(from, to), sheet)) return false;
    const float em = lines.front().size;
    return lines.front().area.top - from < em && to - lines.back().area.bottom < em &&
           to - from < 2 * em * static_cast<float>(lines.size()) + em;
  };
  const bool is_framed =
      std::ranges::any_of(rules_between(sheet.down, area.left - 1, area.left + kMeetingRules),
                          [&](const Rule& rule) { return rule.spans(area.y()); });
  if (!is_framed) {
    const std::span<const Rule> above = rules_between(sheet.across, 0, area.top - 1);
    for (auto rule = above.rbegin(); rule != above.rend(); ++rule) {
      if (holds_rows(*rule, rule->at, area.top)) area.top = rule->at;
    }
    for (const Rule& rule : rules_between(sheet.across, area.bottom + 1, sheet.height)) {
      if (holds_rows(rule, area.bottom, rule.at)) area.bottom = rule.at;
    }
  }
  const std::vector<Line> title = lines_of(between(area.top, top));
  const auto is_one_phrase = [&](const Line& line) { return phrases_of(line, sheet, 1.5F).size() == 1; };
  const bool is_title = is_framed && lattice.down.size() > 1 && std::ranges::all_of(title, is_one_phrase);
  if (is_title || is_running_prose(between(area.top, top), sheet)) area.top = top;
  if (is_running_prose(between(bottom, area.bottom), sheet)) area.bottom = bottom;
  return area;
}

/// A chart's grid has curves or bars in it, and few words.
bool is_chart(const Table& table, const Lattice& lattice, const Sheet& sheet) {
  const auto filled =
      std::ranges::count_if(table.cells, [](const TableCell& cell) { return !cell.words.empty(); });
  const auto curves = std::ranges::count_if(sheet.drawings, [&](const Area& drawing) {
    return lattice.area.holds_middle_of(drawing) && drawing.size() < lattice.area.size();
  });
  const auto short_rules = std::ranges::count_if(
      lattice.down, [&](const Rule& rule) { return rule.to - rule.from < lattice.area.height() / 2; });
  const auto long_curves = std::ranges::count_if(sheet.drawings, [&](const Area& drawing) {
    return lattice.area.holds_middle_of(drawing) && drawing.size() > lattice.area.size() / 6 &&
           drawing.size() < 0.9F * lattice.area.size();
  });
  const bool is_sparse = 2 * filled < std::ssize(table.cells);
  return long_curves > 1 || (is_sparse && curves > filled / 2) || (filled < 2 * short_rules && is_sparse) ||
         (short_rules > 4 && 5 * filled < std::ssize(table.cells)) ||
         3 * filled < std::ssize(lattice.down) + std::ssize(lattice.across);
}

/// A page's frame or its column rules have most of their text in one or two cells.
bool is_frame(const Table& table, const Words& words) {
  constexpr std::size_t kMostWordsInACell = 80;
  return std::ranges::any_of(table.cells, [&](const TableCell& cell) {
    return cell.words.size() > kMostWordsInACell &&
           (table.rows <= 2 ? 4 : 2) * cell.words.size() > words.size();
  });
}

/// Whether most of the text is in lines that the rules divide.
bool is_divided(const Lattice& lattice, const Words& words, const Sheet& sheet) {
  std::size_t beside_rule = 0;
  for (const Line& line : lines_of(words)) {
    const bool is_ruled =
        std::ranges::any_of(lattice.down, [&](const Rule& rule) { return rule.spans(line.area.y()); });
    if (is_ruled || phrases_of(line, sheet, 1).size() > 2) beside_rule += line.words.size();
  }
  return 2 * beside_rule > words.size();
}

}  // namespace

std::vector<Region> take_ruled_tables(Words& words, const Sheet& sheet) {
  std::vector<Region> tables;
  for (const Lattice& lattice : lattices_of(sheet)) {
    if (lattice.area.height() < 1.5F * sheet.body.size || lattice.area.width() < 4 * sheet.body.size)
      continue;
    const Area area = table_area(lattice, words, sheet);
    const Words inside = words_in(words, area);
    const bool holds_table =
        std::ranges::any_of(tables, [&](const Region& other) { return area.holds_middle_of(other.area); });
    if (inside.size() < 4 || holds_table || !is_divided(lattice, inside, sheet)) continue;
    const bool has_inner_rule = std::ranges::any_of(
        lattice.across,
        [text = area_of(inside)](const Rule& rule) { return rule.at > text.top && rule.at < text.bottom; });
    if (!has_inner_rule) continue;
    Table table = table_of(inside, area, sheet);
    if (table.rows < 2 || table.columns < 2 || is_chart(table, lattice, sheet) || is_frame(table, inside))
      continue;
    tables.push_back({Region::Kind::table, take_words(words, area), area, std::move(table)});
  }
  return tables;
}

}  // namespace fovea::documents::layer
