#include "pdf/text_layer.h"

#include <TextOutputDev.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "pdf/drawing.h"
#include "pdf/typefaces.h"
#include "pdf/unicode.h"
#include "pdf/words.h"

namespace fovea::pdf {
namespace {

/// `scale` is in pixels for a point.
bool differ_within(const Drawing& a, const Drawing& b, const Bounds& word, double scale) {
  constexpr int kFaintestInk = 8;
  constexpr double kRim = 0.08;  // into which the neighbours' letters may reach
  const double rim = kRim * std::min(word.width(), word.height());
  const Bounds inner = Bounds{(word.left + rim) * scale, (word.top + rim) * scale, (word.right - rim) * scale,
                              (word.bottom - rim) * scale}
                           .within({0, 0, 1.0 * a.width, 1.0 * a.height});
  if (inner.width() < 0 || inner.height() < 0) return false;
  for (auto y = static_cast<std::ptrdiff_t>(inner.top); static_cast<double>(y) < inner.bottom; ++y) {
    const std::ptrdiff_t end = 3 * (y * a.width + static_cast<int>(std::ceil(inner.right)));
    for (std::ptrdiff_t i = 3 * (y * a.width + static_cast<int>(inner.left)); i < end; ++i) {
      if (std::abs(a.pixels[i] - b.pixels[i]) >= kFaintestInk) return true;
    }
  }
  return false;
}

/// Whether the first word was painted over and written over, as a corrected amount is. The pixels would show
/// the new word's ink in its box.
bool is_replaced(std::span<const PageWord> words, std::span<const Bounds> covers) {
  Glyph core = words.front().span;
  core.baseline -= 0.15 * core.size;
  core.size /= 2;
  const Bounds bounds = core.bounds();
  const auto cover = std::ranges::find_if(covers.subspan(core.covers_before),
                                          [&](const Bounds& drawn) { return drawn.holds(bounds); });
  if (cover == covers.end()) return false;
  return std::ranges::any_of(words, [&](const PageWord& later) {
    if (!later.is_visible || std::cmp_less_equal(later.span.covers_before, cover - covers.begin()))
      return false;
    const Bounds shared = later.span.bounds().within(bounds);
    return shared.width() > 0 && shared.height() > 0;
  });
}

/// A word is hidden if the page looks the same without it, as when it is covered or white on white.
void mark_hidden_words(Page& page, const PageContent& content, std::vector<PageWord>& words) {
  constexpr int kFewestPixels = 1000, kMostPixels = 16384, kMostOnShorterSide = 4096;
  if (std::ranges::none_of(words, &PageWord::is_visible)) return;
  const auto [shorter, longer] = std::minmax(content.width, content.height);
  const auto side = static_cast<int>(std::clamp<double>(
      std::min(longer, kMostOnShorterSide * longer / shorter), kFewestPixels, kMostPixels));
  const Drawing whole = draw_page(page, side), bare = draw_page(page, side, TextMode::left_out);
  // A font that is not installed draws nothing here, though it does in a viewer that has it.
  const bool lacks_font = whole.flaws.contains(Flaw::missing_font);
  for (std::size_t i = 0; i < words.size(); ++i) {
    PageWord& word = words[i];
    const bool may_lack_glyphs = lacks_font && word.span.text.front() > U'~';
    word.is_visible = word.is_visible &&
                      (may_lack_glyphs || differ_within(whole, bare, word.span.bounds(), side / longer)) &&
                      !is_replaced(std::span(words).subspan(i), content.covers);
  }
}

/// Hundredths of a point keep the reply short.
nlohmann::json sides_of(const Bounds& bounds) {
  const auto rounded = [](double points) { return std::round(points * 100) / 100; };
  return {rounded(bounds.left), rounded(bounds.top), rounded(bounds.right), rounded(bounds.bottom)};
}

int traits_of(const PageWord& word, const Typeface& face) {
  return (face.is_bold || word.span.is_thickened ? kBold : 0) | (face.is_italic ? kItalic : 0) |
         (face.is_monospaced ? kMonospaced : 0) | (face.is_maths ? kMaths : 0) |
         (word.span.is_vertical ? kVertical : 0) | (word.ends_in_space ? kEndsInSpace : 0) |
         (word.is_visible ? kVisible : 0);
}

}  // namespace

std::string page_text(Page& page) {
  std::string bytes;
  const auto append = [](void* text, const char* more, int length) {
    static_cast<std::string*>(text)->append(more, length);
  };
  TextOutputDev device(append, &bytes, false, 0, true);
  device.setTextPageBreaks(false);
  page.display(&device, 72, 72, 0, false, false, false);
  return legible_utf8(from_utf8(bytes));
}

nlohmann::json page_layer(Page& page) {
  PageContent content = content_of(page);
  if (!(content.width > 0 && content.height > 0)) fail_as_damaged("the page has no size");
  decode_glyphs(content);
  std::vector<PageWord> words = words_from(std::move(content.glyphs));
  mark_hidden_words(page, content, words);

  nlohmann::json listed_words = nlohmann::json::array(), shapes = nlohmann::json::array();
  for (const PageWord& word : words) {
    const Glyph& span = word.span;
    listed_words.push_back({legible_utf8(span.text), sides_of(span.bounds()),
                            std::round(span.size * 100) / 100, span.angle,
                            traits_of(word, content.typefaces[span.typeface])});
  }
  for (const PageShape& shape : content.shapes) shapes.push_back({shape.kind, sides_of(shape.bounds)});
  return {{"width", content.width},
          {"height", content.height},
          {"words", std::move(listed_words)},
          {"shapes", std::move(shapes)}};
}

}  // namespace fovea::pdf
