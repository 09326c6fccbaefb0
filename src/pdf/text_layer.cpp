#include "pdf/text_layer.h"

#include <GfxState.h>
#include <TextOutputDev.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "pdf/drawing.h"
#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

void display_in_points(Page& page, TextOutputDev& device) {
  page.display(&device, 72, 72, 0, false, false, false);
}

/// Remembers which characters were drawn without ink, by the positions that poppler gives its words.
class WordCollector final : public TextOutputDev {
 public:
  WordCollector() : TextOutputDev(nullptr, false, 0, true, false) {}

  void drawChar(GfxState* state, double x, double y, double dx, double dy, double origin_x, double origin_y,
                CharCode code, int bytes, const Unicode* letters, int count) override {
    constexpr int kFill = 0, kStroke = 1, kNeither = 3;
    const int mode = state->getRender();
    const bool is_clear = mode == kNeither || (mode == kFill && state->getFillOpacity() == 0) ||
                          (mode == kStroke && state->getStrokeOpacity() == 0);
    is_clear_.insert(is_clear_.end(), bytes, is_clear);
    TextOutputDev::drawChar(state, x, y, dx, dy, origin_x, origin_y, code, bytes, letters, count);
  }

  void incCharCount(int count) override {
    is_clear_.insert(is_clear_.end(), count, true);
    TextOutputDev::incCharCount(count);
  }

  bool is_clear(const TextWord& word) const {
    return word.getCharPos() < std::ssize(is_clear_) && is_clear_[word.getCharPos()];
  }

 private:
  std::vector<bool> is_clear_;
};

PageWord word_from(const TextWord& found, double page_width, double page_height) {
  const TextFontInfo& font = *found.getFontInfo(0);
  PageWord word{
      .text = legible_utf8(reordered_for_direction({found.getChar(0), found.getChar(0) + found.getLength()})),
      .size = std::isfinite(found.getFontSize()) ? found.getFontSize() : 0,
      .font = font.getFontName() != nullptr ? quotable(from_utf8(font.getFontName()->toStr())) : "",
      .turn = 90 * found.getRotation()};
  // Most PDFs give the style only in the font's name.
  const auto is_named = [&](const char* style) { return word.font.find(style) != std::string::npos; };
  word.is_bold = font.isBold() || is_named("Bold");
  word.is_italic = font.isItalic() || is_named("Italic") || is_named("Oblique");
  found.getBBox(&word.box[0], &word.box[1], &word.box[2], &word.box[3]);
  for (int i = 0; i < 4; ++i) {
    const double fraction = word.box[i] / (i % 2 == 0 ? page_width : page_height);
    word.box[i] = std::isnan(fraction) ? 0 : std::clamp(fraction, 0.0, 1.0);
  }
  return word;
}

bool differ_within(const Drawing& a, const Drawing& b, const std::array<double, 4>& box) {
  constexpr int kFaintestInk = 16;
  constexpr double kRim = 0.08;  // into which the neighbours' letters may reach
  const double left = box[0] * a.width, top = box[1] * a.height;
  const double right = box[2] * a.width, bottom = box[3] * a.height;
  const double rim = kRim * std::clamp(right - left, 0.0, std::max(bottom - top, 0.0));
  for (auto y = static_cast<std::ptrdiff_t>(top + rim); static_cast<double>(y) < bottom - rim; ++y) {
    const std::ptrdiff_t end = 3 * (y * a.width + static_cast<int>(std::ceil(right - rim)));
    for (std::ptrdiff_t i = 3 * (y * a.width + static_cast<int>(left + rim)); i < end; ++i) {
      if (std::abs(a.pixels[i] - b.pixels[i]) >= kFaintestInk) return true;
    }
  }
  return false;
}

/// A word is hidden if the page looks the same without it, as when it is clipped, covered or white on white.
void mark_hidden_words(Page& page, std::vector<PageWord>& words) {
  constexpr int kFewestPixels = 1200, kMostPixels = 8192;
  if (std::ranges::none_of(words, &PageWord::is_visible)) return;
  const double points = std::max(page.getCropWidth(), page.getCropHeight());
  const auto side = static_cast<int>(std::clamp<double>(points, kFewestPixels, kMostPixels));
  const Drawing whole = draw_page(page, side), bare = draw_page(page, side, TextMode::left_out);
  for (PageWord& word : words) word.is_visible = word.is_visible && differ_within(whole, bare, word.box);
}

}  // namespace

std::string page_text(Page& page) {
  std::string bytes;
  const auto append = [](void* text, const char* more, int length) {
    static_cast<std::string*>(text)->append(more, length);
  };
  TextOutputDev device(append, &bytes, false, 0, true);
  device.setTextPageBreaks(false);
  display_in_points(page, device);
  return legible_utf8(from_utf8(bytes));
}

std::vector<PageWord> page_words(Page& page) {
  WordCollector collector;
  display_in_points(page, collector);
  double width = page.getCropWidth(), height = page.getCropHeight();
  if (page.getRotate() % 180 == 90) std::swap(width, height);

  std::vector<PageWord> words;
  const std::unique_ptr<TextWordList> list = collector.makeWordList();
  for (int i = 0; i < list->getLength(); ++i) {
    PageWord word = word_from(*list->get(i), width, height);
    word.is_visible = !collector.is_clear(*list->get(i));
    if (!word.text.empty()) words.push_back(std::move(word));
  }
  mark_hidden_words(page, words);
  return words;
}

}  // namespace fovea::pdf
