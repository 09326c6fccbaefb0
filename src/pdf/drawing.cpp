#include "pdf/drawing.h"

#include <GfxFont.h>
#include <GfxState.h>
#include <PDFDoc.h>
#include <SplashOutputDev.h>
#include <fmt/format.h>
#include <splash/SplashBitmap.h>
#include <splash/SplashFont.h>
#include <splash/SplashPath.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "pdf/metered_stream.h"
#include "pdf/process_limits.h"
#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

std::vector<std::pair<double, double>> outline_of(SplashFont& font, CharCode code) {
  const std::unique_ptr<SplashPath> path(font.getGlyphPath(static_cast<int>(code)));
  std::vector<std::pair<double, double>> points(path ? path->getLength() : 0);
  unsigned char flags = 0;
  for (int i = 0; auto& [x, y] : points) path->getPoint(i++, &x, &y, &flags);
  return points;
}

/// A font draws a letter that it lacks as nothing, or as the box that code 0 has.
bool has_glyph(SplashFont& font, CharCode code) {
  const auto outline = outline_of(font, code);
  return !outline.empty() && (code == 0 || outline != outline_of(font, 0));
}

/// Draws as poppler does, and notes the losses that poppler does not report.
class Painter final : public SplashOutputDev {
 public:
  Painter(SplashColorPtr paper, TextMode text)
      : SplashOutputDev(splashModeRGB8, 4, false, paper), text_(text) {
    setFontAntialias(true);
    setVectorAntialias(true);
  }

  void drawChar(GfxState* state, double x, double y, double dx, double dy, double origin_x, double origin_y,
                CharCode code, int bytes, const Unicode* letters, int count) override {
    constexpr int kInvisible = 3;
    if (text_ == TextMode::left_out) return;
    SplashOutputDev::drawChar(state, x, y, dx, dy, origin_x, origin_y, code, bytes, letters, count);
    if (state->getRender() != kInvisible && count > 0 && has_ink(letters[0]) && getCurrentFont() != nullptr)
      check_glyph(*state->getFont(), code, letters[0]);
  }

  bool beginType3Char(GfxState* state, double x, double y, double dx, double dy, CharCode code,
                      const Unicode* letters, int count) override {
    return text_ == TextMode::left_out ||
           SplashOutputDev::beginType3Char(state, x, y, dx, dy, code, letters, count);
  }

  void drawImageMask(GfxState* state, Object* reference, Stream* stream, int width, int height, bool inverts,
                     bool interpolates, bool is_inline) override {
    MeteredStream metered(*stream);
    SplashOutputDev::drawImageMask(state, reference, &metered, width, height, inverts, interpolates,
                                   is_inline);
    check_picture(metered);
  }

  void drawImage(GfxState* state, Object* reference, Stream* stream, int width, int height,
                 GfxImageColorMap* colours, bool interpolates, const int* mask_colours,
                 bool is_inline) override {
    MeteredStream metered(*stream);
    SplashOutputDev::drawImage(state, reference, &metered, width, height, colours, interpolates, mask_colours,
                               is_inline);
    check_picture(metered);
  }

  void drawMaskedImage(GfxState* state, Object* reference, Stream* stream, int width, int height,
                       GfxImageColorMap* colours, bool interpolates, Stream* mask, int mask_width,
                       int mask_height, bool inverts_mask, bool interpolates_mask) override {
    MeteredStream metered(*stream), metered_mask(*mask);
    SplashOutputDev::drawMaskedImage(state, reference, &metered, width, height, colours, interpolates,
                                     &metered_mask, mask_width, mask_height, inverts_mask, interpolates_mask);
    check_picture(metered);
    check_picture(metered_mask);
  }

  void drawSoftMaskedImage(GfxState* state, Object* reference, Stream* stream, int width, int height,
                           GfxImageColorMap* colours, bool interpolates, Stream* mask, int mask_width,
                           int mask_height, GfxImageColorMap* mask_colours, bool interpolates_mask) override {
    MeteredStream metered(*stream), metered_mask(*mask);
    SplashOutputDev::drawSoftMaskedImage(state, reference, &metered, width, height, colours, interpolates,
                                         &metered_mask, mask_width, mask_height, mask_colours,
                                         interpolates_mask);
    check_picture(metered);
    check_picture(metered_mask);
  }

  /// For Page::displaySlice, which calls it before each annotation.
  static bool begin_annotation(Annot* /*annotation*/, void* painter) {
    static_cast<Painter*>(painter)->is_in_annotation_ = true;
    return true;
  }

  bool has_cut_picture = false;
  std::string missing_font;  ///< a message

 private:
  void check_picture(const MeteredStream& stream) { has_cut_picture |= stream.is_cut_off(); }

  void check_glyph(const GfxFont& used, CharCode code, Unicode letter) {
    // An embedded font looks the same in every viewer, but a form's may be a subset without the letters
    // typed.
    Ref file{};
    if (!missing_font.empty() || (used.getEmbeddedFontID(&file) && !is_in_annotation_)) return;
    if (!checked_.emplace(used.getID()->num, used.getID()->gen, code).second) return;
    if (has_glyph(*getCurrentFont(), code)) return;
    missing_font = fmt::format(
        "a font is missing, so letters such as U+{:04X} were not drawn; install {} or another font for that "
        "script",
        letter, quotable(from_utf8(used.getName().value_or("the PDF's"))));
  }

  TextMode text_;
  bool is_in_annotation_ = false;
  std::set<std::tuple<int, int, CharCode>> checked_;
};

/// Why a part of the page was left out, if one was.
std::string cause_of_loss(Page& page, const Painter& painter) {
  if (std::string error = take_poppler_error(); !error.empty()) return error;
  if (painter.has_cut_picture) return "a picture is cut off";
  for (const std::string_view sign : {"premature end", "bad Huffman", "instead of RST"}) {
    if (captured_messages().find(sign) != std::string_view::npos) return "a JPEG picture is corrupt";
  }
  const Object entries = page.getDoc()->getXRef()->fetch(page.getRef());
  const bool names_content = entries.isDict() && entries.dictLookupNF("Contents").isRef();
  return names_content && page.getContents().isNull() ? "the page's content is missing" : "";
}

/// Ignores rounding and the outermost pixels, since a page's edge may fall between two of them.
bool is_one_colour(const Drawing& drawing) {
  const std::size_t row = std::size_t{3} * drawing.width;
  for (int y = 1; y < drawing.height - 1; ++y) {
    for (std::size_t i = 3; i + 3 < row; ++i) {
      if (std::abs(drawing.pixels[y * row + i] - drawing.pixels[row + 3 + i % 3]) > 2) return false;
    }
  }
  return true;
}

}  // namespace

Drawing draw_page(Page& page, int side, TextMode text) {
  // Journals identify a page by a hash of its pixels, so the rounding here must not change.
  double width = page.getCropWidth(), height = page.getCropHeight();
  const double dpi = 72.0 * side / std::max(width, height);
  (width > height ? height : width) *= dpi / 72.0;
  (page.getCropWidth() > page.getCropHeight() ? width : height) = side;
  if (!std::isfinite(width * height)) fail_as_damaged("the page has no size");
  if (page.getRotate() % 180 == 90) std::swap(width, height);

  SplashColor paper = {255, 255, 255};
  Painter painter(paper, text);
  painter.startDoc(page.getDoc());
  page.displaySlice(&painter, dpi, dpi, 0, false, false, 0, 0, static_cast<int>(std::ceil(width)),
                    static_cast<int>(std::ceil(height)), false, nullptr, nullptr, Painter::begin_annotation,
                    &painter);
  exit_if_out_of_memory();

  SplashBitmap& bitmap = *painter.getBitmap();
  Drawing drawing{bitmap.getWidth(), bitmap.getHeight()};
  if (std::max(drawing.width, drawing.height) < side) fail_as_damaged(take_poppler_error());
  const std::size_t row = std::size_t{3} * drawing.width;
  drawing.pixels.reserve(row * drawing.height);
  for (std::ptrdiff_t y = 0; y < drawing.height; ++y) {
    const std::uint8_t* start = bitmap.getDataPtr() + y * bitmap.getRowSize();
    drawing.pixels.insert(drawing.pixels.end(), start, start + row);
  }

  if (!painter.missing_font.empty()) drawing.flaws[Flaw::missing_font] = painter.missing_font;
  const std::string cause = cause_of_loss(page, painter);
  if (cause.find("find a font for") != std::string::npos || cause.ends_with("font can't represent")) {
    drawing.flaws.emplace(Flaw::missing_font, fmt::format("a font is missing ({})", cause));
  } else if (!cause.empty()) {
    drawing.flaws[Flaw::partly_drawn] =
        fmt::format("the PDF is damaged ({}), so the page could not be drawn whole", cause);
  }
  return drawing;
}

void require_something_drawn(const Drawing& drawing) {
  if (!drawing.flaws.empty() && is_one_colour(drawing)) throw RenderFailure(drawing.flaws.begin()->second);
}

}  // namespace fovea::pdf
