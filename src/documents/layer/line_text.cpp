// A line's words as text: its spaces, styles and scripts, and the reading order of right-to-left letters.

#include <algorithm>
#include <optional>

#include "documents/layer/lines.h"
#include "documents/markup/text.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

using Style = Span::Style;

/// Nothing unless Unicode has a raised or lowered form of each character.
std::optional<std::string> in_script_characters(std::string_view text, Script script) {
  constexpr std::u32string_view kLevel = U"0123456789+-−=(),*∗†‡";
  const std::u32string_view forms =
      script == Script::raised ? U"⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾,*∗†‡" : U"₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎,*∗†‡";
  std::string shifted;
  for (std::size_t at = 0; at < text.size(); at += character_at(text, at).size) {
    const std::size_t index = kLevel.find(character_at(text, at).code);
    if (index == kLevel.npos) return std::nullopt;
    shifted += to_utf8(forms[index]);
  }
  return shifted;
}

/// 10² must not read as 102. Ordinals and signs such as ® need no marking.
Span script_span(const std::string& text, Script script, Style style) {
  constexpr std::string_view kOrdinals[] = {"st", "nd", "rd", "th", "er", "re", "ème", "TM"};
  if (const std::optional<std::string> shifted = in_script_characters(text, script)) return {*shifted, style};
  const bool is_sign =
      letters::count_in(text, letters::is_letter) + letters::count_in(text, letters::is_digit) == 0;
  if (is_sign || std::ranges::count(kOrdinals, text) > 0) return {text, style};
  std::string latex = script == Script::raised ? "^{" : "_{";
  for (const char c : text) {
    if (markup::is_among(c, "{}%#&_$")) latex += '\\';
    latex += c == '\\' ? std::string("\\backslash ") : std::string(1, c);
  }
  return {latex + '}', Style::maths};
}

Style style_of(const Word& word, const Sheet& sheet) {
  if (word.is_monospaced && !sheet.body.is_monospaced) return Style::code;
  if (word.is_bold && !sheet.body.is_bold) return Style::strong;
  // A lone italic letter is a variable.
  return word.is_italic && (word.text.size() > 1 || word.text == "a") ? Style::emphasis : Style::plain;
}

Text level_text(const Words& words, const Sheet& sheet, Styling styling) {
  Text text;
  Style style = Style::plain;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Word& word = *words[i];
    const bool follows_mark =
        i == 1 && words[0]->script == Script::raised && word.script == Script::none && word.text.size() > 2;
    const bool has_space = i > 0 && (follows_mark || is_spaced(*words[i - 1], word));
    // Markup within a word would hide it from a search.
    const bool is_within_word = i > 0 && !has_space &&
                                letters::is_letter(letters::last_of(words[i - 1]->text)) &&
                                letters::is_letter(letters::first_of(word.text));
    const bool is_within_number = i > 0 && !has_space && !letters::is_letter(letters::first_of(word.text)) &&
                                  letters::count_in(word.text + words[i - 1]->text, letters::is_digit) > 0;
    const Style before = style;
    if (styling == Styling::styled && !is_within_word && !is_within_number) style = style_of(word, sheet);
    if (has_space) markup::append(text, " ", style == before ? style : Style::plain);
    Span span{word.text, style};
    if (word.script != Script::none) {
      while (i + 1 < words.size() && words[i + 1]->script == word.script &&
             !is_spaced(*words[i], *words[i + 1]))
        span.text += words[++i]->text;
      span = script_span(span.text, word.script, style);
    }
    markup::append(text, span.text, span.style);
  }
  return text;
}

/// A right-to-left word, or one character of anything else.
struct Unit {
  enum class Kind : std::uint8_t { neutral, number, rightward, leftward };

  std::string text;
  Kind kind = Kind::neutral;
};

/// From left to right.
std::vector<Unit> units_of(const Words& words) {
  using enum Unit::Kind;
  std::vector<Unit> units;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& text = words[i]->text;
    if (i > 0 && is_spaced(*words[i - 1], *words[i])) units.push_back({" "});
    if (letters::count_in(text, letters::runs_leftward) > 0) {
      units.push_back({text, leftward});
      continue;
    }
    for (std::size_t at = 0; at < text.size();) {
      const auto [code, size, status] = character_at(text, at);
      units.push_back({text.substr(std::exchange(at, at + size), size), letters::is_digit(code) ? number
                                                                        : letters::is_letter(code)
                                                                            ? rightward
                                                                            : neutral});
    }
  }
  return units;
}

/// The end of the run that starts at `first` and reads from left to right within right-to-left text: Latin
/// words with the numbers after them, or one number.
std::size_t end_of_rightward_run(const std::vector<Unit>& units, std::size_t first) {
  using enum Unit::Kind;
  std::size_t end = first + 1;
  bool has_letters = units[first].kind == rightward;
  for (std::size_t i = end; i < units.size() && units[i].kind != leftward; ++i) {
    if (units[i].text == " " && !has_letters) break;
    has_letters |= units[i].kind == rightward;
    if (units[i].kind != neutral || (i == end && units[i].text == "%")) end = i + 1;
  }
  return end;
}

/// Files differ in whether a mirrored bracket has the code of its shape or of its meaning.
void mend_brackets(std::vector<Unit>& units) {
  const auto is_bracket = [](const Unit& unit) {
    return unit.kind == Unit::Kind::neutral && (unit.text == "(" || unit.text == ")");
  };
  const auto first = std::ranges::find_if(units, is_bracket);
  if (first == units.end()) return;
  const bool starts_word = first == units.begin() || first[-1].text == " ";
  if (starts_word == (first->text == "(")) return;
  for (Unit& unit : units) {
    if (is_bracket(unit)) unit.text = unit.text == "(" ? ")" : "(";
  }
}

/// Undoes what Unicode's bidirectional algorithm does to right-to-left text.
void read_leftward(std::vector<Unit>& units) {
  for (std::size_t first = 0; first < units.size();) {
    const bool starts_run =
        units[first].kind == Unit::Kind::number || units[first].kind == Unit::Kind::rightward;
    const std::size_t end = starts_run ? end_of_rightward_run(units, first) : first + 1;
    for (std::size_t i = first + 1; i < end; ++i) units[first].text += std::exchange(units[i].text, {});
    first = end;
  }
  std::erase_if(units, [](const Unit& unit) { return unit.text.empty(); });
  std::ranges::reverse(units);
  mend_brackets(units);
}

/// In a left-to-right line, only the stretches between right-to-left words are turned.
std::string bidirectional_text(const std::vector<Unit>& units, bool runs_leftward) {
  using enum Unit::Kind;
  std::string text;
  for (auto first = units.begin(); first != units.end();) {
    auto end = runs_leftward ? units.end() : first + 1;
    for (auto next = end; first->kind == leftward && next != units.end() && next->kind != rightward; ++next) {
      if (next->kind == leftward) end = next + 1;
    }
    std::vector<Unit> stretch(std::exchange(first, end), end);
    if (stretch.size() > 1) read_leftward(stretch);
    for (const Unit& unit : stretch) text += unit.text;
  }
  return text;
}

}  // namespace

Text text_of(const Line& line, const Sheet& sheet, Styling styling) {
  int leftward_letters = 0, all_letters = 0;
  for (const Word* word : line.words) {
    leftward_letters += letters::count_in(word->text, letters::runs_leftward);
    all_letters += letters::count_in(word->text, letters::is_letter);
  }
  // On a mirrored sheet, words and their gaps are taken as the page shows them.
  std::vector<Word> mirrored;
  Words words = line.words;
  if (sheet.is_mirrored) {
    for (const Word* word : words) {
      mirrored.push_back(*word);
      mirrored.back().area = {-word->area.right, word->area.top, -word->area.left, word->area.bottom};
    }
    std::ranges::transform(mirrored, words.begin(), [](const Word& word) { return &word; });
    words = line_of(std::move(words)).words;
  }
  if (leftward_letters == 0 || words.size() == 1) return level_text(words, sheet, styling);

  return {{bidirectional_text(units_of(words), sheet.is_mirrored || 2 * leftward_letters >= all_letters)}};
}

std::string string_of(const Line& line, const Sheet& sheet) {
  return markup::joined(text_of(line, sheet, Styling::plain));
}

}  // namespace fovea::documents::layer
