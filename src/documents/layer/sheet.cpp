#include "documents/layer/sheet.h"

#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "documents/layer/lines.h"
#include "documents/markup/text.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

/// Lines that slope by no more than this many degrees count as level.
constexpr int kMostSlope = 3;

int quarter_of(const LayerWord& word) {
  return (word.angle + 45) / 90 % 4 * 90;
}

Area area_on(const Sheet& sheet, const Box& shown) {
  const auto [least, most] = after_turn(shown, sheet.turn);
  return {(sheet.is_mirrored ? 1 - most.x : least.x) * sheet.width, least.y * sheet.height,
          (sheet.is_mirrored ? 1 - least.x : most.x) * sheet.width, most.y * sheet.height};
}

/// An empty sheet on which text of this angle is level.
Sheet frame_for(const PageLayer& layer, int angle, bool is_mirrored) {
  const bool swaps = angle % 180 != 0;
  return {.width = swaps ? layer.height : layer.width,
          .height = swaps ? layer.width : layer.height,
          .turn = (360 - angle) % 360,
          .is_mirrored = is_mirrored};
}

Word word_on(const Sheet& sheet, const LayerWord& found, int order) {
  const Area area = area_on(sheet, found.box);
  const float baseline = area.y() + 0.3F * found.size;
  return {found.text,
          {area.left, baseline - 0.7F * found.size, area.right, baseline + 0.15F * found.size},
          baseline,
          found.size,
          order,
          Script::none,
          found.is_bold,
          found.is_italic,
          found.is_monospaced,
          found.is_maths,
          found.ends_in_space};
}

/// Puts a small word that is raised or lowered beside `host` on its line.
void attach_script(Word& word, const Word& host, float widest_gap) {
  constexpr std::size_t kLongest = 16;
  const float drop = (word.baseline - host.baseline) / host.size;
  const float gap = -word.area.shared_width(host.area) / host.size;
  if (word.script != Script::none || word.size > 0.88F * host.size || word.size < 0.4F * host.size ||
      gap > widest_gap || drop < -0.65F || drop > 0.4F || std::abs(drop) < 0.08F ||
      word.text.size() > kLongest) {
    return;
  }
  word.script = drop < 0 ? Script::raised : Script::lowered;
  word.baseline = host.baseline;
  word.size = host.size;
  word.area.top = host.baseline - 0.7F * host.size;
  word.area.bottom = host.baseline + 0.15F * host.size;
}

/// Makes a large initial the first letter of the line that its top is level with.
void attach_initial(Word& initial, const Word& next) {
  if (initial.size < 1.8F * next.size || count_characters(initial.text) != 1 ||
      !letters::is_upper(letters::first_of(initial.text)) ||
      !letters::is_letter(letters::first_of(next.text)) ||
      std::abs(next.area.left - initial.area.right) > next.size ||
      initial.baseline < next.baseline + next.size / 2 ||
      std::abs(initial.area.top - next.area.top) > next.size) {
    return;
  }
  initial.area = {initial.area.left, next.area.top, next.area.left, next.area.bottom};
  initial.baseline = next.baseline;
  initial.size = next.size;
}

void attach_neighbours(std::vector<Word>& words) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    attach_initial(words[i - 1], words[i]);
    attach_script(words[i], words[i - 1], 0.35F);
  }
  // A footnote's mark comes before its line.
  for (std::size_t i = words.size(); i-- > 1;) {
    if (words[i - 1].baseline < words[i].baseline) attach_script(words[i - 1], words[i], 0.65F);
  }
}

void drop_leaders(std::vector<Word>& words) {
  constexpr int kFewestDots = 5;
  const auto dots_in = [](const Word& word) {
    const auto is_dot = [](char32_t code) { return letters::is_one_of(code, U".·…"); };
    const int dots = letters::count_in(word.text, is_dot);
    return std::cmp_equal(dots, count_characters(word.text)) ? dots : 0;
  };
  for (std::size_t first = 0, end = 0; first < words.size(); first = std::max(end, first + 1)) {
    int dots = 0;
    for (end = first; end < words.size() && dots_in(words[end]) > 0 &&
                      std::abs(words[end].baseline - words[first].baseline) < 1 &&
                      (end == first || -words[end].area.shared_width(words[end - 1].area) < words[end].size);
         ++end) {
      dots += dots_in(words[end]);
    }
    if (dots < kFewestDots) continue;
    if (first > 0) words[first - 1].has_leader = true;
    for (std::size_t i = first; i < end; ++i) words[i].text.clear();
  }
  std::erase_if(words, [](const Word& word) { return word.text.empty(); });
}

/// Adds the text that is not level as one word for each of its lines.
void add_sideways_lines(Sheet& sheet, const PageLayer& layer, const std::vector<int>& chosen, int angle) {
  Sheet own = frame_for(layer, angle, sheet.is_mirrored);
  for (const int order : chosen) own.words.push_back(word_on(own, layer.words[order], order));
  attach_neighbours(own.words);
  for (const Line& line : lines_of(all_words(own))) {
    for (const Line& phrase : phrases_of(line, own, 1)) {
      Word word{.text = string_of(phrase, own),
                .size = phrase.size,
                .order = phrase.words.front()->order,
                .is_sideways = true};
      for (const Word* part : phrase.words) word.area.add(area_on(sheet, layer.words[part->order].box));
      word.baseline = word.area.bottom;
      sheet.words.push_back(std::move(word));
    }
  }
}

void add_words(Sheet& sheet, const PageLayer& layer) {
  std::map<int, std::vector<int>> sideways;
  std::vector<int> slanted;
  for (int order = 0; order < std::ssize(layer.words); ++order) {
    const LayerWord& word = layer.words[order];
    if (!word.is_visible || word.text.empty()) continue;
    if ((word.angle + kMostSlope) % 90 > 2 * kMostSlope) {
      slanted.push_back(order);
    } else if ((quarter_of(word) + sheet.turn) % 360 == 0) {
      sheet.words.push_back(word_on(sheet, word, order));
    } else {
      sideways[quarter_of(word)].push_back(order);
    }
  }
  drop_leaders(sheet.words);
  attach_neighbours(sheet.words);
  for (const auto& [angle, chosen] : sideways) add_sideways_lines(sheet, layer, chosen, angle);
  for (const int order : slanted) add_sideways_lines(sheet, layer, {order}, quarter_of(layer.words[order]));
}

void find_body_style(Sheet& sheet) {
  std::map<long, float> by_size;
  float all = 0, bold = 0, monospaced = 0, spaces = 0, signs_of_code = 0;
  for (const Word& word : sheet.words) {
    const auto length = static_cast<float>(count_characters(word.text));
    // The figures of a table or a chart do not set the page's style.
    by_size[std::lround(4 * word.size)] +=
        letters::is_letter(letters::first_of(word.text)) ? length : length / 8;
    all += length;
    bold += word.is_bold ? length : 0;
    monospaced += word.is_monospaced ? length : 0;
    signs_of_code += static_cast<float>(
        letters::count_in(word.text, [](char32_t code) { return letters::is_one_of(code, U"{}[]()=;<>#"); }));
    spaces += word.ends_in_space ? 1 : 0;
    sheet.vocabulary.add(word.text);
  }
  const auto usual = std::ranges::max_element(by_size, {}, [](const auto& entry) { return entry.second; });
  sheet.body = {.size = by_size.empty() ? 10 : std::max(1.0F, static_cast<float>(usual->first) / 4),
                .is_bold = bold > 0.7F * all,
                .is_monospaced = monospaced > 0.7F * all && signs_of_code < all / 50};
  sheet.has_spaces = 3 * spaces > static_cast<float>(sheet.words.size());
}

/// Joins the pieces that a table's lines are drawn in.
std::vector<Rule> joined_rules(std::vector<Rule> pieces) {
  constexpr float kOffset = 1.2F, kBreak = 2.5F, kShortest = 4;
  std::ranges::sort(pieces, {}, &Rule::at);
  std::vector<Rule> rules;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const float at = first->at;
    const auto end =
        std::find_if(first + 1, pieces.end(), [&](const Rule& rule) { return rule.at > at + kOffset; });
    std::ranges::sort(first, end, {}, &Rule::from);
    for (const std::size_t known = rules.size(); first != end; ++first) {
      if (rules.size() == known || first->from > rules.back().to + kBreak)
        rules.push_back({at, first->from, first->to});
      rules.back().to = std::max(rules.back().to, first->to);
    }
  }
  std::erase_if(rules, [&](const Rule& rule) { return rule.to - rule.from < kShortest; });
  return rules;
}

/// TeX draws an underscore as a short rule on the baseline, between the halves of a name.
void join_at_underscores(std::vector<Word>& words, std::vector<Rule> pieces) {
  std::erase_if(pieces, [](const Rule& rule) { return rule.to - rule.from > 12; });
  std::ranges::sort(pieces, {}, &Rule::at);
  for (std::size_t i = 1; i < words.size(); ++i) {
    Word &left = words[i - 1], &right = words[i];
    const float em = left.size, gap = right.area.left - left.area.right;
    const auto fills_gap = [&](const Rule& rule) {
      return rule.from > left.area.right && rule.to < right.area.left + 0.05F * em &&
             rule.to - rule.from > 0.65F * gap;
    };
    if (gap < 0.25F * em || gap > 0.7F * em || std::abs(left.baseline - right.baseline) > 0.05F * em ||
        std::ranges::none_of(rules_between(pieces, left.baseline - 0.1F * em, left.baseline + 0.1F * em),
                             fills_gap))
      continue;
    left.text += '_';
    left.area.right = right.area.left;
  }
}

/// An underline starts and ends with a phrase, where a table's rule is wider.
void drop_underlines(Sheet& sheet) {
  const std::vector<Line> lines = lines_of(all_words(sheet));
  std::erase_if(sheet.across, [&](const Rule& rule) {
    const auto line = std::ranges::lower_bound(lines, rule.at - 0.3F * sheet.body.size, {}, &Line::baseline);
    if (line == lines.end() || line->baseline > rule.at + 0.5F * line->size) return false;
    float covered = 0;
    for (const Word* word : line->words)
      covered += std::max(0.0F, word->area.shared_width({rule.from, 0, rule.to, 0}));
    return covered > 0.8F * (rule.to - rule.from);
  });
}

/// The small square that the first four shapes draw, if they do.
std::optional<Area> square_of(std::span<const LayerShape> shapes, const Sheet& sheet) {
  if (shapes.size() < 4) return std::nullopt;
  Area square;
  float sides = 0;
  for (const LayerShape& shape : shapes.first(4)) {
    if (shape.kind != LayerShape::Kind::rule) return std::nullopt;
    const Area side = area_on(sheet, shape.box);
    square.add(side);
    sides += std::max(side.width(), side.height());
  }
  const float side = square.width();
  const bool is_square =
      side > 5 && side < 1.6F * sheet.body.size && std::abs(square.height() - side) < side / 8;
  return is_square && sides > 3.5F * side ? std::optional(square) : std::nullopt;
}

/// Adds a sign for each drawn box that has a label, since "Yes" and "No" alone would hide a form's answer.
void add_checkboxes(Sheet& sheet, std::span<const Area> squares) {
  const std::size_t words = sheet.words.size();
  for (const Area& square : squares) {
    const auto is_inside = [&](const Area& other) {
      return square.grown(2).holds_middle_of(other) && other.width() < 1.5F * square.width();
    };
    const auto own = std::span(sheet.words).first(words);
    const auto label = std::ranges::find_if(own, [&](const Word& word) {
      return word.area.shared_height(square) > word.size / 3 &&
             std::abs(word.area.left - square.right - word.size) < word.size;
    });
    // A filled one may be a chart's legend, and one with a letter says what it is.
    if (label == own.end() || std::ranges::any_of(sheet.fills, is_inside) ||
        std::ranges::any_of(own, is_inside, &Word::area))
      continue;
    const bool is_crossed = std::ranges::any_of(sheet.drawings, is_inside);
    sheet.words.push_back({is_crossed ? "☒" : "☐",
                           {square.left, label->area.top, square.right - 2, label->area.bottom},
                           label->baseline,
                           label->size,
                           label->order});
  }
}

void add_shapes(Sheet& sheet, const PageLayer& layer) {
  using enum LayerShape::Kind;
  constexpr std::size_t kMostCheckboxes = 500;
  std::vector<Area> squares;
  for (std::size_t i = 0; i < layer.shapes.size(); ++i) {
    const std::optional<Area> square = square_of(std::span(layer.shapes).subspan(i), sheet);
    if (square && squares.size() < kMostCheckboxes) {
      if (squares.empty() || !squares.back().holds_middle_of(*square)) squares.push_back(*square);
      i += 3;
      continue;
    }
    const LayerShape& shape = layer.shapes[i];
    const Area area = area_on(sheet, shape.box);
    if (shape.kind != rule) {
      (shape.kind == fill      ? sheet.fills
       : shape.kind == drawing ? sheet.drawings
                               : sheet.pictures)
          .push_back(area);
    } else if (area.width() >= area.height()) {
      sheet.across.push_back({area.y(), area.left, area.right});
    } else {
      sheet.down.push_back({area.x(), area.top, area.bottom});
    }
  }
  join_at_underscores(sheet.words, sheet.across);
  sheet.across = joined_rules(std::move(sheet.across));
  sheet.down = joined_rules(std::move(sheet.down));
  drop_underlines(sheet);
  add_checkboxes(sheet, squares);
}

}  // namespace

Sheet sheet_of(const PageLayer& layer) {
  std::array<std::size_t, 4> by_quarter{};
  std::size_t vertical = 0;
  int leftward = 0, all_letters = 0;
  for (const LayerWord& word : layer.words) {
    if (!word.is_visible) continue;
    by_quarter[quarter_of(word) / 90] += word.text.size();
    vertical += word.is_vertical ? word.text.size() : 0;
    leftward += letters::count_in(word.text, letters::runs_leftward);
    all_letters += letters::count_in(word.text, letters::is_letter);
  }
  const auto* most = std::ranges::max_element(by_quarter);
  Sheet sheet = frame_for(layer, 90 * static_cast<int>(most - by_quarter.data()), 2 * leftward > all_letters);
  sheet.is_vertical = 2 * vertical > *most;
  add_words(sheet, layer);
  find_body_style(sheet);
  add_shapes(sheet, layer);
  return sheet;
}

Box Sheet::box_of(const Area& area, int page_turn) const {
  const auto point = [&](float x, float y) {
    return Point{std::clamp(is_mirrored ? 1 - x / width : x / width, 0.0F, 1.0F),
                 std::clamp(y / height, 0.0F, 1.0F)};
  };
  return after_turn(Box{point(area.left, area.top), point(area.right, area.bottom)}, 360 - turn + page_turn);
}

Point after_turn(Point point, int turn) {
  for (int quarter = 0; quarter < turn / 90 % 4; ++quarter) point = {1 - point.y, point.x};
  return point;
}

Box after_turn(const Box& box, int turn) {
  const Point a = after_turn(box.top_left, turn), b = after_turn(box.bottom_right, turn);
  return {{std::min(a.x, b.x), std::min(a.y, b.y)}, {std::max(a.x, b.x), std::max(a.y, b.y)}};
}

std::span<const Rule> rules_between(const std::vector<Rule>& rules, float least, float most) {
  const auto first = std::ranges::lower_bound(rules, least, {}, &Rule::at);
  return {first, std::ranges::upper_bound(first, rules.end(), most, {}, &Rule::at)};
}

}  // namespace fovea::documents::layer
