#include "documents/output/word_places.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "base/utf8.h"
#include "documents/markup/text.h"
#include "documents/scan/boxes.h"
#include "documents/scan/projection.h"
#include "documents/scan/scan.h"

namespace fovea::documents::output {
namespace {

Point within_page(Point point) {
  const auto within = [](float value) { return std::isnan(value) ? 0 : std::clamp(value, 0.0F, 1.0F); };
  return {within(point.x), within(point.y)};
}

Box box_around(const Corners& corners) {
  const auto [left, right] = std::ranges::minmax(corners, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
  return {{left.x, top.y}, {right.x, bottom.y}};
}

float aspect_of(const Page& page) {
  return static_cast<float>(std::max(page.size.width, 1)) / static_cast<float>(std::max(page.size.height, 1));
}

/// Undoes the page's skew and turn.
Corners corners_in_file(const Box& box, const Page& page) {
  Corners corners = corners_of(box);
  const float aspect = aspect_of(page);
  for (Point& point : corners) {
    const std::complex<float> spot = std::complex<float>((point.x - 0.5F) * aspect, point.y - 0.5F) *
                                     std::polar(1.0F, -page.skew * std::numbers::pi_v<float> / 180);
    if (page.skew != 0) point = {spot.real() / aspect + 0.5F, spot.imag() + 0.5F};
    for (int quarter = 0; quarter < page.turn / 90 % 4; ++quarter) point = {point.y, 1 - point.x};
    point = within_page(point);
  }
  return corners;
}

/// A word, or a character of a script without spaces. It is measured in half the size of its font.
struct TextPiece {
  std::string text;
  float start = 0;
  float end = 0;
};

/// `line` has single spaces.
std::vector<TextPiece> pieces_of_line(std::string_view line) {
  std::vector<TextPiece> pieces;
  float pen = 0;
  bool may_continue = false;
  for (std::size_t at = 0; at < line.size();) {
    const Utf8Character letter = character_at(line, at);
    const int width = utf8proc_charwidth(static_cast<utf8proc_int32_t>(letter.code));
    const bool is_hangul = letter.code >= 0xAC00 && letter.code <= 0xD7FF;
    const bool stands_alone = width == 2 && !is_hangul;
    if (letter.code != ' ') {
      if (!may_continue || stands_alone) pieces.push_back({.start = pen});
      pieces.back().text += line.substr(at, letter.size);
      pieces.back().end = pen + static_cast<float>(width);
    }
    may_continue = letter.code != ' ' && !stands_alone;
    pen += static_cast<float>(width);
    at += letter.size;
  }
  return pieces;
}

bool starts_at_the_right(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at += character_at(text, at).size) {
    const int kind =
        utf8proc_get_property(static_cast<utf8proc_int32_t>(character_at(text, at).code))->bidi_class;
    if (kind == UTF8PROC_BIDI_CLASS_L) return false;
    if (kind == UTF8PROC_BIDI_CLASS_R || kind == UTF8PROC_BIDI_CLASS_AL) return true;
  }
  return false;
}

class WordEstimator {
 public:
  explicit WordEstimator(const Page& page) : page_(page) {}

  void add_block(const Block& block, const Box& box) {
    area_ = box_around(corners_in_file(block.box.value_or(kWholePage), page_));
    fill(markup::joined(block.text), box);
    float rows = 1, columns = 1;
    for (const Cell& cell : block.cells) {
      rows = std::max(rows, static_cast<float>(cell.row + cell.rows));
      columns = std::max(columns, static_cast<float>(cell.column + cell.columns));
    }
    const auto grid_point = [&](int column, int row, float inset) {
      return Point{
          std::lerp(box.top_left.x, box.bottom_right.x, (static_cast<float>(column) + inset) / columns),
          std::lerp(box.top_left.y, box.bottom_right.y, (static_cast<float>(row) + inset) / rows)};
    };
    for (const Cell& cell : block.cells) {
      fill(markup::joined(cell.text), {grid_point(cell.column, cell.row, 0.1F),
                                       grid_point(cell.column + cell.columns, cell.row + cell.rows, -0.1F)});
    }
  }

  std::vector<SearchableWord> words;

 private:
  /// Uses as many lines as print of ordinary proportions would take.
  void fill(std::string_view bytes, const Box& box) {
    constexpr float kCharacterOverLine = 0.38F, kLineOverGlyph = 1.15F, kTallestGlyph = 4;
    const std::string text = markup::on_one_line(markup::printable(bytes));
    const std::vector<TextPiece> pieces = pieces_of_line(text);
    const float width = width_of(box), height = height_of(box);
    if (pieces.empty() || !(width > 0 && height > 0)) return;
    const float length = std::max(pieces.back().end, 1.0F);
    const float lines =
        std::clamp(std::round(std::sqrt(kCharacterOverLine * length * height / (width * aspect_of(page_)))),
                   1.0F, static_cast<float>(pieces.size()));
    const auto line_of = [&](const TextPiece& piece) {
      return std::min(std::floor((piece.start + piece.end) / 2 / length * lines), lines - 1);
    };
    const bool is_mirrored = starts_at_the_right(text);
    for (auto first = pieces.begin(); first != pieces.end();) {
      const float line = line_of(*first);
      const auto end =
          std::find_if(first, pieces.end(), [&](const TextPiece& one) { return line_of(one) > line; });
      const float step = width / std::max(end[-1].end - first->start, 1.0F);
      const float middle = box.top_left.y + (line + 0.5F) * height / lines;
      const float half =
          std::min(height / lines / kLineOverGlyph, kTallestGlyph * step * aspect_of(page_)) / 2;
      for (const float start = first->start; first != end; ++first) {
        const float from = (first->start - start) * step, extent = (first->end - first->start) * step;
        const float left = is_mirrored ? box.bottom_right.x - from - extent : box.top_left.x + from;
        words.push_back({first->text,
                         corners_in_file({{left, middle - half}, {left + extent, middle + half}}, page_),
                         area_});
      }
    }
  }

  const Page& page_;
  Box area_;
};

std::vector<SearchableWord> estimated_words(const Page& page) {
  constexpr float kMargin = 0.05F;
  WordEstimator estimator(page);
  // Blocks without boxes share the page, from the top down, by the lengths of their texts.
  const auto length_of = [](const Block& block) { return static_cast<float>(plain_text(block).size() + 1); };
  float total = 0;
  for (const Block& block : page.blocks) total += length_of(block);
  float top = kMargin;
  for (const Block& block : page.blocks) {
    const float bottom = top + (1 - 2 * kMargin) * length_of(block) / total;
    const Box box = block.box.value_or(Box{{kMargin, top}, {1 - kMargin, bottom}});
    top = bottom;
    if (block.source == TextSource::text_layer || block.kind == BlockKind::formula) continue;
    estimator.add_block(block, {within_page(box.top_left), within_page(box.bottom_right)});
  }
  return std::move(estimator.words);
}

}  // namespace

std::vector<SearchableWord> searchable_words(const Page& page) {
  if (page.words.empty()) return estimated_words(page);
  std::vector<SearchableWord> words;
  for (const PlacedWord& word : page.words) {
    Corners corners;
    std::ranges::transform(word.corners, corners.begin(), within_page);
    words.push_back({markup::on_one_line(markup::printable(word.text)), corners, box_around(corners)});
  }
  return words;
}

}  // namespace fovea::documents::output
