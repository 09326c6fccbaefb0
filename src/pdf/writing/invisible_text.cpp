#include "pdf/writing/invisible_text.h"

#include <fmt/core.h>
#include <utf8proc.h>
#include <qpdf/QPDFMatrix.hh>

#include <algorithm>
#include <complex>
#include <utility>
#include <vector>

#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

/// On the page as it is shown, from its bottom left. Dividing by a direction turns that into the x axis.
using Spot = std::complex<double>;
using WordCorners = std::array<Spot, 4>;

/// Chinese and Japanese, which have no spaces. Korean is as wide, but has them.
bool is_unspaced(char32_t letter) {
  const bool is_hangul = (letter >= 0x1100 && letter <= 0x11FF) || (letter >= 0x3130 && letter <= 0x318F) ||
                         (letter >= 0xAC00 && letter <= 0xD7FF);
  return !is_hangul && utf8proc_charwidth(static_cast<utf8proc_int32_t>(letter)) == 2;
}

WordCorners corners_on_page(const PlannedWord& word, double width, double height) {
  WordCorners corners;
  std::ranges::transform(word.corners, corners.begin(), [&](const std::array<double, 2>& corner) {
    return Spot(corner[0] * width, (1 - corner[1]) * height);
  });
  const bool runs_down = word.text.size() > 1 && std::ranges::all_of(word.text, is_unspaced) &&
                         std::abs(corners[3] - corners[0]) > 1.5 * std::abs(corners[1] - corners[0]);
  if (runs_down) std::rotate(corners.begin(), corners.begin() + 3, corners.end());
  return corners;
}

/// A word's extent along and across a line.
struct LineWord {
  std::u32string text;
  double from, to, low, high;
};

/// Neighbouring words get one baseline and one size, so that viewers select them and search them as a line.
class InvisibleLine {
 public:
  InvisibleLine(const std::u32string& text, const WordCorners& corners)
      : direction_(direction_of(corners)), words_{placed(text, corners)}, bounds_(words_.front()) {
    tallest_ = size();
  }

  /// False if the word belongs to another line.
  bool add(const std::u32string& text, const WordCorners& corners) {
    constexpr double kMostAngle = 0.05, kLeastOverlap = 0.25, kMostGrowth = 1.5, kWidestGap = 2;
    LineWord word = placed(text, corners);
    const LineWord both{U"", std::min(word.from, bounds_.from), std::max(word.to, bounds_.to),
                        std::min(word.low, bounds_.low), std::max(word.high, bounds_.high)};
    const double height = word.high - word.low, joint = both.high - both.low;
    if (std::abs(std::arg(direction_of(corners) / direction_)) > kMostAngle ||
        height + size() - joint < kLeastOverlap * std::min(height, size()) ||
        joint > kMostGrowth * std::max(tallest_, height) ||
        std::max(word.from - bounds_.to, bounds_.from - word.to) > kWidestGap * joint) {
      return false;
    }
    bounds_ = both;
    tallest_ = std::max(tallest_, height);
    words_.push_back(std::move(word));
    return true;
  }

  /// As in any PDF, the glyphs go from left to right, and viewers put Hebrew and Arabic back in order.
  std::string operators(GlyphlessFont& font, const std::string& font_name) {
    constexpr double kNarrowestSpace = 0.1;
    std::ranges::stable_sort(words_, {}, &LineWord::from);
    const Spot start = Spot(bounds_.from, bounds_.low - size() * GlyphlessFont::kDescent / 1000) * direction_;
    std::string text = fmt::format("{} {:.4f} Tf {} Tm\n", font_name, size(),
                                   QPDFMatrix(direction_.real(), direction_.imag(), -direction_.imag(),
                                              direction_.real(), start.real(), start.imag())
                                       .unparse());
    double pen = bounds_.from;
    const auto show = [&](std::u32string_view letters, double end) {
      const double natural = static_cast<double>(letters.size()) * size() * GlyphlessFont::kAdvance / 1000;
      const double width = std::max(end - pen, natural / 100);
      text += fmt::format("{:.3f} Tz {} Tj\n", 100 * width / natural, font.operand(letters));
      pen += width;
    };
    for (auto word = words_.begin(); word != words_.end(); ++word) {
      const auto next = word + 1;
      if (next == words_.end()) {
        show(word->text, word->to);
      } else if (is_unspaced(word->text.back()) && is_unspaced(next->text.front()) &&
                 next->from - word->to < size()) {
        show(word->text, next->from);
      } else {
        show(word->text, std::min(word->to, next->from - kNarrowestSpace * size()));
        show(U" ", next->from);
      }
    }
    return text;
  }

 private:
  static Spot direction_of(const WordCorners& corners) {
    return std::polar(1.0, std::arg(corners[1] - corners[0] + corners[2] - corners[3]));
  }

  LineWord placed(const std::u32string& text, const WordCorners& corners) const {
    const auto middle = [&](int one, int other) {
      return (corners[one] + corners[other]) / 2.0 / direction_;
    };
    const double bottom = middle(0, 1).imag(), top = middle(2, 3).imag();
    return {reordered_for_direction(text), middle(0, 3).real(), middle(1, 2).real(), std::min(bottom, top),
            std::max(bottom, top)};
  }

  double size() const { return std::max(bounds_.high - bounds_.low, 0.01); }

  Spot direction_;
  std::vector<LineWord> words_;
  LineWord bounds_;
  double tallest_ = 0;
};

QPDFMatrix shown_to_user_space(const ShownPage& shown) {
  const auto& [left, bottom, right, top] = shown.box;
  if (shown.rotate == 90) return {0, 1, -1, 0, right, bottom};
  if (shown.rotate == 180) return {-1, 0, 0, -1, right, top};
  if (shown.rotate == 270) return {0, -1, 1, 0, left, top};
  return {1, 0, 0, 1, left, bottom};
}

}  // namespace

void add_invisible_text(QPDFPageObjectHelper& page, const ShownPage& shown,
                        std::span<const PlannedWord> words, GlyphlessFont& font) {
  double width = shown.box.urx - shown.box.llx, height = shown.box.ury - shown.box.lly;
  if (shown.rotate % 180 == 90) std::swap(width, height);
  std::vector<InvisibleLine> lines;
  for (const PlannedWord& word : words) {
    if (word.text.empty()) continue;
    const WordCorners corners = corners_on_page(word, width, height);
    if (lines.empty() || !lines.back().add(word.text, corners)) lines.emplace_back(word.text, corners);
  }
  if (lines.empty()) return;

  const std::string font_name = font.name_on(page);
  std::string content = fmt::format("q {} cm BT 3 Tr\n", shown_to_user_space(shown).unparse());
  for (InvisibleLine& line : lines) content += line.operators(font, font_name);
  // It comes first, since the page's own content may leave any transformation and clip behind.
  page.addPageContents(page.getObjectHandle().getQPDF().newStream(content + "ET Q\n"), true);
}

}  // namespace fovea::pdf
