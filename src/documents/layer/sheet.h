#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "documents/layer/area.h"
#include "documents/tidy/line_ends.h"
#include "fovea/documents/document.h"

namespace fovea::documents::layer {

enum class Script : std::uint8_t { none, raised, lowered };

/// A visible word, or a part of one.
struct Word {
  std::string text;
  Area area;           ///< so tight that those of neighbouring lines do not overlap
  float baseline = 0;  ///< of its line, even for a subscript; likewise its size
  float size = 0;
  int order = 0;  ///< in the file
  Script script = Script::none;
  bool is_bold = false;
  bool is_italic = false;
  bool is_monospaced = false;
  bool is_maths = false;
  bool ends_in_space = false;
  bool has_leader = false;   ///< a row of dots follows it, as in a table of contents
  bool is_sideways = false;  ///< a whole line that runs in another direction than the page's
};

using Words = std::vector<const Word*>;

/// A level line at y = `at`, or an upright one at x = `at`.
struct Rule {
  float at = 0;
  float from = 0;
  float to = 0;

  bool spans(float place) const { return from <= place && place <= to; }
};

/// A page, turned until most of its text is level, and mirrored if that runs from right to left. Layout can
/// then take lines to run rightward and to follow downward, in any script.
struct Sheet {
  float width = 0;
  float height = 0;
  int turn = 0;  ///< degrees clockwise from the page as it is shown
  bool is_mirrored = false;
  bool is_vertical = false;  ///< its text stands in columns, so the page is upright without the turn
  bool has_spaces = false;   ///< the file draws the spaces between words
  Word body;                 ///< the size and style that most of the text has

  std::vector<Word> words;
  std::vector<Rule> across;  ///< without underlines; both lists are sorted by `at`
  std::vector<Rule> down;
  std::vector<Area> fills;
  std::vector<Area> drawings;
  std::vector<Area> pictures;
  PageVocabulary vocabulary;

  /// Where an area lies on the page, once that is turned clockwise by `page_turn`.
  Box box_of(const Area& area, int page_turn) const;
};

/// It leaves out hidden words and dot leaders, and nothing else. It adds only drawn checkboxes and
/// underscores.
Sheet sheet_of(const PageLayer& layer);

/// Where a point or a box lies once its page is turned clockwise by a multiple of 90 degrees.
Point after_turn(Point point, int turn);
Box after_turn(const Box& box, int turn);

/// The rules of a sorted list that lie from `least` to `most`.
std::span<const Rule> rules_between(const std::vector<Rule>& rules, float least, float most);

}  // namespace fovea::documents::layer
