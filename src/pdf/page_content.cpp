#include "pdf/page_content.h"

#include <Annot.h>
#include <GfxFont.h>
#include <GfxState.h>
#include <OutputDev.h>

#include <cmath>
#include <map>
#include <memory>
#include <numbers>
#include <optional>
#include <span>

#include "pdf/typefaces.h"
#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;
constexpr double kThickestRule = 3.2;
constexpr std::size_t kMostShapes = 40'000, kMostCovers = 2'000;

Bounds clip_of(const GfxState& state) {
  Bounds clip;
  state.getClipBBox(&clip.left, &clip.top, &clip.right, &clip.bottom);
  return clip;
}

bool is_white(const GfxRGB& colour) {
  return colToDbl(std::min({colour.r, colour.g, colour.b})) > 0.985;
}

/// A subpath, as its upright straight pieces and the bounds of the rest.
struct Outline {
  std::vector<Bounds> sides;
  std::optional<Bounds> curves;
  Bounds bounds;
};

Outline outline_of(const GfxState& state, const GfxSubpath& path) {
  constexpr double kMostSlope = 0.6;
  Outline outline;
  double last_x = 0, last_y = 0;
  for (int i = 0; i < path.getNumPoints(); ++i) {
    double x = 0, y = 0;
    state.transform(path.getX(i), path.getY(i), &x, &y);
    if (i == 0) outline.bounds = {x, y, x, y};
    outline.bounds.add(x, y);
    Bounds step{x, y, x, y};
    step.add(std::exchange(last_x, x), std::exchange(last_y, y));
    if (i == 0) continue;
    const auto [shorter, longer] = std::minmax({step.width(), step.height()});
    if (!path.getCurve(i) && !path.getCurve(i - 1) && shorter <= std::min(kMostSlope, longer / 10)) {
      if (longer > 0) outline.sides.push_back(step);
    } else {
      if (!outline.curves) outline.curves = step;
      outline.curves->add(step.left, step.top);
      outline.curves->add(step.right, step.bottom);
    }
  }
  return outline;
}

/// True for a rectangle, also with rounded corners.
bool is_box(const Outline& outline) {
  double straight = 0;
  for (const Bounds& side : outline.sides) straight += side.width() + side.height();
  return outline.sides.size() <= 8 && straight > 1.3 * (outline.bounds.width() + outline.bounds.height());
}

class ContentCollector final : public OutputDev {
 public:
  explicit ContentCollector(PageContent& content) : content_(content) {}

  bool upsideDown() override { return true; }
  bool useDrawChar() override { return true; }
  bool interpretType3Chars() override { return false; }
  bool useTilingPatternFill() override { return true; }
  bool useShadedFills(int type) override { return type <= 3; }

  void drawChar(GfxState* state, double x, double y, double dx, double dy, double /*origin_x*/,
                double /*origin_y*/, CharCode code, int bytes, const Unicode* letters, int count) override {
    constexpr int kFill = 0, kStroke = 1, kBoth = 2, kNeither = 3;
    if (!state->getFont()) return;
    const int mode = state->getRender();
    Glyph glyph{.text = {letters, letters + count},
                .typeface = typeface_index(state->getFont()),
                .is_vertical = state->getFont()->getWMode() != 0,
                .is_thickened = mode == kBoth,
                .is_clear = mode == kNeither || (mode == kFill && state->getFillOpacity() == 0) ||
                            (mode == kStroke && state->getStrokeOpacity() == 0),
                .covers_before = content_.covers.size()};
    if (const char32_t sign = sign_named_by(*state->getFont(), code, content_.typefaces[glyph.typeface]))
      glyph.text = sign;
    if (!glyph.is_vertical) {
      const double spacing = state->getCharSpace() + (bytes == 1 && code == ' ' ? state->getWordSpace() : 0);
      double extra_x = 0, extra_y = 0;
      state->textTransformDelta(spacing * state->getHorizScaling(), 0, &extra_x, &extra_y);
      dx -= extra_x;
      dy -= extra_y;
    }
    if (place(glyph, *state, {x, y}, {dx, dy})) content_.glyphs.push_back(std::move(glyph));
  }

  void beginActualText(GfxState* /*state*/, const GooString* text) override {
    actual_text_ = from_text_string(text->toStr());
    actual_start_ = content_.glyphs.size();
  }

  /// The replacement says what a ligature or a cluster means. A long one may say anything.
  void endActualText(GfxState* /*state*/) override {
    constexpr std::size_t kLongest = 24;
    const std::u32string text = std::exchange(actual_text_, {});
    if (text.empty() || text.size() > kLongest || actual_start_ >= content_.glyphs.size()) return;
    Glyph whole = content_.glyphs[actual_start_];
    for (const Glyph& part : std::span(content_.glyphs).subspan(actual_start_)) {
      if (part.angle != whole.angle || std::abs(part.baseline - whole.baseline) > 0.8 * whole.size) return;
      whole.start = std::min(whole.start, part.start);
      whole.end = std::max(whole.end, part.end);
    }
    whole.text = text;
    whole.advance = 0;
    content_.glyphs.resize(actual_start_);
    content_.glyphs.push_back(std::move(whole));
  }

  void stroke(GfxState* state) override {
    GfxRGB colour{};
    state->getStrokeRGB(&colour);
    if (state->getStrokeOpacity() == 0) return;
    for (int i = 0; i < state->getPath()->getNumSubpaths(); ++i) {
      const Outline outline = outline_of(*state, *state->getPath()->getSubpath(i));
      if (is_white(colour) && !is_on_a_fill(outline.bounds)) continue;
      if (outline.curves && !is_box(outline)) {
        add(ShapeKind::drawing, outline.bounds, *state);
        continue;
      }
      for (const Bounds& side : outline.sides) add(ShapeKind::rule, side, *state);
    }
  }

  void fill(GfxState* state) override {
    GfxRGB colour{};
    state->getFillRGB(&colour);
    if (state->getFillOpacity() == 0) return;
    const int parts = state->getPath()->getNumSubpaths();
    for (int i = 0; i < parts; ++i) {
      const Outline outline = outline_of(*state, *state->getPath()->getSubpath(i));
      const Bounds& bounds = outline.bounds;
      const auto [shorter, longer] = std::minmax({bounds.width(), bounds.height()});
      const bool is_rule = shorter <= kThickestRule && (!outline.curves || longer > 8 * kThickestRule);
      if (!is_rule && parts == 1 && !outline.curves) add_cover(bounds, *state);
      if (longer == 0 || (is_white(colour) && !(is_rule && is_on_a_fill(bounds)))) continue;
      add(is_rule ? ShapeKind::rule : is_box(outline) ? ShapeKind::fill : ShapeKind::drawing, bounds, *state);
    }
  }

  void eoFill(GfxState* state) override { fill(state); }

  bool tilingPatternFill(GfxState* state, Gfx* /*gfx*/, Catalog* /*catalog*/, GfxTilingPattern* /*pattern*/,
                         const double* /*matrix*/, int left, int top, int right, int bottom,
                         double /*x_step*/, double /*y_step*/) override {
    // Some programs place a picture as a pattern that does not repeat.
    const bool repeats = right > left + 3.0 || bottom > top + 3.0;
    return add_clip(repeats ? ShapeKind::fill : ShapeKind::picture, *state);
  }

  bool functionShadedFill(GfxState* state, GfxFunctionShading* /*shading*/) override {
    return add_clip(ShapeKind::fill, *state);
  }

  bool axialShadedFill(GfxState* state, GfxAxialShading* /*shading*/, double /*from*/,
                       double /*to*/) override {
    return add_clip(ShapeKind::fill, *state);
  }

  bool radialShadedFill(GfxState* state, GfxRadialShading* /*shading*/, double /*from*/,
                        double /*to*/) override {
    return add_clip(ShapeKind::fill, *state);
  }

  // The base class skips an inline picture's bytes, and sends masked pictures here too.
  void drawImageMask(GfxState* state, Object* reference, Stream* stream, int width, int height, bool inverts,
                     bool interpolates, bool is_inline) override {
    OutputDev::drawImageMask(state, reference, stream, width, height, inverts, interpolates, is_inline);
    add_picture(*state);
  }

  void drawImage(GfxState* state, Object* reference, Stream* stream, int width, int height,
                 GfxImageColorMap* colours, bool interpolates, const int* mask_colours,
                 bool is_inline) override {
    OutputDev::drawImage(state, reference, stream, width, height, colours, interpolates, mask_colours,
                         is_inline);
    add_picture(*state);
  }

 private:
  using Vector = std::array<double, 2>;

  int typeface_index(const std::shared_ptr<GfxFont>& font) {
    // Each form that names a font has an object of its own for it.
    const auto [entry, is_new] = typefaces_.emplace(*font->getID(), content_.typefaces.size());
    if (is_new) content_.typefaces.push_back(typeface_of(*font));
    return entry->second;
  }

  /// False if the glyph has no real place or size.
  bool place(Glyph& glyph, const GfxState& state, Vector at, Vector step) const {
    state.transform(at[0], at[1], &at[0], &at[1]);
    state.transformDelta(step[0], step[1], &step[0], &step[1]);
    Vector ahead{}, up{};
    state.getFontTransMat(&ahead[0], &ahead[1], &up[0], &up[1]);
    const double em = std::hypot(ahead[0], ahead[1]) * std::abs(state.getHorizScaling());
    const double length = std::hypot(step[0], step[1]);
    if (length > 0) ahead = step;
    glyph.size = std::abs(state.getTransformedFontSize()) * content_.typefaces[glyph.typeface].scale;
    if (!std::isfinite(at[0] + at[1] + length + em + glyph.size) || glyph.size * em <= 0) return false;
    // A mark's advance is rounding noise, and shows no direction.
    if (length < em / 100) state.getFontTransMat(&ahead[0], &ahead[1], &up[0], &up[1]);
    glyph.angle =
        static_cast<int>(std::lround(std::atan2(ahead[1], ahead[0]) / kRadiansPerDegree) + 360) % 360;
    const double cos = std::cos(glyph.angle * kRadiansPerDegree),
                 sin = std::sin(glyph.angle * kRadiansPerDegree);
    glyph.start = at[0] * cos + at[1] * sin;
    glyph.end = glyph.start + length;
    glyph.baseline = at[1] * cos - at[0] * sin + (glyph.is_vertical ? 0.3 * glyph.size : 0);
    glyph.advance = length / em;
    const Bounds shown =
        glyph.bounds().within(clip_of(state)).within({0, 0, content_.width, content_.height});
    glyph.is_clipped = shown.width() < 0 || shown.height() < 0;
    return true;
  }

  /// White lines show only between shaded cells.
  bool is_on_a_fill(const Bounds& bounds) const {
    constexpr std::size_t kRecentFills = 200;
    return std::ranges::any_of(std::span(fills_).last(std::min(fills_.size(), kRecentFills)),
                               [&](const Bounds& fill) {
                                 const Bounds shared = fill.within(bounds);
                                 return shared.width() > -1 && shared.height() > -1;
                               });
  }

  void add(ShapeKind kind, const Bounds& whole, const GfxState& state) {
    const Bounds clip = clip_of(state).within({0, 0, content_.width, content_.height});
    const Bounds bounds = whole.within({clip.left - 1, clip.top - 1, clip.right + 1, clip.bottom + 1});
    if (!(bounds.width() >= 0 && bounds.height() >= 0)) return;
    if (content_.shapes.size() < kMostShapes) {
      content_.shapes.push_back({kind, bounds});
      if (kind == ShapeKind::fill) fills_.push_back(bounds);
      return;
    }
    // Only a map or a plot has so many.
    PageShape& rest = content_.shapes.back();
    rest.kind = ShapeKind::drawing;
    rest.bounds.add(bounds.left, bounds.top);
    rest.bounds.add(bounds.right, bounds.bottom);
  }

  bool add_clip(ShapeKind kind, const GfxState& state) {
    add(kind, clip_of(state), state);
    return true;
  }

  void add_cover(const Bounds& bounds, const GfxState& state) {
    const bool is_opaque = state.getFillOpacity() == 1 && state.getBlendMode() == gfxBlendNormal;
    if (is_opaque && !content_.glyphs.empty() && content_.covers.size() < kMostCovers)
      content_.covers.push_back(bounds.within(clip_of(state)));
  }

  void add_picture(const GfxState& state) {
    const double* matrix = state.getCTM();
    Bounds bounds{matrix[4], matrix[5], matrix[4], matrix[5]};
    for (const auto& [x, y] : {Vector{1, 0}, Vector{0, 1}, Vector{1, 1}})
      bounds.add(matrix[0] * x + matrix[2] * y + matrix[4], matrix[1] * x + matrix[3] * y + matrix[5]);
    const auto [shorter, longer] = std::minmax({bounds.width(), bounds.height()});
    // Old TeX drivers draw their rules as pictures.
    add(shorter < 1.5 && longer > 3 * shorter && longer < 0.95 * content_.width ? ShapeKind::rule
                                                                                : ShapeKind::picture,
        bounds, state);
  }

  PageContent& content_;
  std::map<Ref, int> typefaces_;
  std::vector<Bounds> fills_;
  std::u32string actual_text_;
  std::size_t actual_start_ = 0;
};

/// The frames of links and a reader's highlights are no part of the layout.
bool is_content(Annot* annotation, void* /*data*/) {
  const Annot::AnnotSubtype type = annotation->getType();
  return type != Annot::typeLink && type != Annot::typeHighlight && type != Annot::typeUnderline &&
         type != Annot::typeSquiggly && type != Annot::typeStrikeOut;
}

}  // namespace

Bounds Glyph::bounds() const {
  const double cos = std::cos(angle * kRadiansPerDegree), sin = std::sin(angle * kRadiansPerDegree);
  Bounds all{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const double along : {start, end}) {
    for (const double across : {baseline - 0.8 * size, baseline + 0.2 * size})
      all.add(along * cos - across * sin, along * sin + across * cos);
  }
  return all;
}

PageContent content_of(Page& page) {
  PageContent content{.width = page.getCropWidth(), .height = page.getCropHeight()};
  if (page.getRotate() % 180 == 90) std::swap(content.width, content.height);
  ContentCollector collector(content);
  page.display(&collector, 72, 72, 0, false, false, false, nullptr, nullptr, is_content);
  return content;
}

}  // namespace fovea::pdf
