#include "pdf/typefaces.h"

#include <utf8proc.h>

#include <cctype>
#include <cmath>
#include <initializer_list>
#include <map>
#include <string_view>

#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

bool is_named(const Typeface& face, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return face.name.find(part) != part.npos; });
}

/// A Type 3 font's units are arbitrary, but a letter is about half an em wide.
double type3_scale(const Gfx8BitFont& font) {
  double sum = 0, count = 0;
  for (int code = 0; code < 256; ++code) {
    const double width = std::abs(font.getWidth(code));
    sum += width;
    count += width > 0 ? 1 : 0;
  }
  return count == 0 || (sum > 0.25 * count && sum < 1.1 * count) ? 1 : 2 * sum / count;
}

/// Such fonts have their glyphs at the codes of letters, or at those plus U+F000.
char32_t symbol_of(char32_t letter, const Typeface& face) {
  constexpr std::pair<char32_t, char32_t> kWingdings[] = {
      {0x6F, U'☐'}, {0x70, U'☐'}, {0x71, U'☐'}, {0x72, U'☐'}, {0xA8, U'☐'}, {0x78, U'☒'},
      {0xFD, U'☒'}, {0xFE, U'☑'}, {0xFB, U'✗'}, {0xFC, U'✓'}, {0xE0, U'→'}, {0x20, U' '}};
  const bool is_private = letter >= 0xF020 && letter <= 0xF0FF;
  const char32_t code = letter & 0xFF;
  if (is_named(face, {"wingdings", "webdings"}) && (is_private || letter == code)) {
    const auto* found = std::ranges::find(kWingdings, code, &std::pair<char32_t, char32_t>::first);
    return found != std::end(kWingdings) &&
                   (code == ' ' || face.name.find_first_of("23b") == std::string::npos)
               ? found->second
               : U'•';
  }
  if (!is_private) return letter;
  // Adobe's Symbol encoding, from the codes 0x20 and 0xA0 on.
  constexpr std::u32string_view kLow =
      U" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
  constexpr std::u32string_view kHigh =
      U"€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑";
  static_assert(kLow['a' - 0x20] == U'α' && kHigh[0xB7 - 0xA0] == U'•' && kHigh[0xE5 - 0xA0] == U'∑');
  if (is_named(face, {"symbol"}) && code - 0x20 < kLow.size()) return kLow[code - 0x20];
  if (is_named(face, {"symbol"}) && code - 0xA0 < kHigh.size()) return kHigh[code - 0xA0];
  return code == 0xB7 || code == 0xA7 ? U'•' : code == ' ' ? U' ' : letter;
}

/// Ligatures, the shaped forms of Arabic, and the radicals that stand in for Chinese characters.
bool is_presentation_form(char32_t letter) {
  return (letter >= 0xFB00 && letter <= 0xFDFF) || (letter >= 0xFE70 && letter <= 0xFEFC) ||
         (letter >= 0x2F00 && letter <= 0x2FD5);
}

std::u32string decoded(const Glyph& glyph, const Typeface& face) {
  std::u32string text;
  for (const char32_t coded : glyph.text) {
    const char32_t letter = symbol_of(coded, face);
    const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(letter));
    if (letter == U'\u00AD') {
      if (glyph.end > glyph.start) text += U'-';
    } else if (category == UTF8PROC_CATEGORY_ZS || letter == '\t' || letter == '\n' || letter == '\r') {
      text += U' ';
    } else if (category == UTF8PROC_CATEGORY_CC && glyph.end - glyph.start < glyph.size / 100) {
      continue;  // a layout program's own mark
    } else if (category == UTF8PROC_CATEGORY_CN || category == UTF8PROC_CATEGORY_CC ||
               category >= UTF8PROC_CATEGORY_CS) {
      text += kUnknownLetter;
    } else if (is_presentation_form(letter)) {
      text += normalised({&letter, 1}, NormalForm::compatible);
    } else if (has_ink(letter) || letter == U'\u200C' || letter == U'\u200D') {
      text += letter;
    }
  }
  return glyph.text.empty() ? std::u32string(1, kUnknownLetter) : text;
}

/// What one font's glyphs claim to be.
class FontSample {
 public:
  void add(const Glyph& glyph, bool starts_word) {
    const char32_t letter = glyph.text.empty() ? U' ' : glyph.text.front();
    const bool is_latin = letter < 0x80 && std::isalpha(static_cast<int>(letter)) != 0;
    if (starts_word || !is_latin) end_word();
    // Rows of dots or stars say nothing.
    if (letter == ' ' || (letter == std::exchange(last_, letter) && !is_latin && letter != kUnknownLetter))
      return;
    ++letters_;
    unknown_ += letter == kUnknownLetter ? 1 : 0;
    odd_ += (letter >= 0xC0 && letter <= 0xFF) ||
                    std::u32string_view(U"!\"#&'*;<=>?@\\^`").find(letter) != std::u32string_view::npos
                ? 1
                : 0;
    if (!is_latin) return;
    word_ += static_cast<char>(letter | 0x20);
    if (glyph.text.size() == 1 && glyph.advance > 0) widths_[static_cast<char>(letter)] = glyph.advance;
  }

  bool is_monospaced(bool is_among_ideographs) const {
    const auto [least, most] = std::ranges::minmax_element(widths_, {}, &Widths::value_type::second);
    // The Latin letters of Chinese and Japanese fonts are half an em wide, and are no code.
    return widths_.size() >= 6 && least->second > (is_among_ideographs ? 0.51 : 0.45) && most->second < 0.7 &&
           most->second - least->second < 0.005;
  }

  bool is_nonsense(const Typeface& face) const {
    constexpr int kFewestLetters = 30, kFewestWords = 12;
    if (face.is_maths) return false;
    if (letters_ >= kFewestLetters / 3 && 3 * unknown_ > letters_) return true;
    if (letters_ < kFewestLetters) return false;
    const double fit = width_correlation();
    if (fit > 0.8) return false;
    return fit < 0.4 || 2 * odd_ > letters_ || (words_ >= kFewestWords && 4 * words_without_vowel_ > words_);
  }

 private:
  using Widths = std::map<char, double>;

  void end_word() {
    constexpr std::size_t kShortestWord = 5;
    if (word_.size() >= kShortestWord) {
      ++words_;
      words_without_vowel_ += word_.find_first_of("aeiouy") == std::string::npos ? 1 : 0;
    }
    word_.clear();
  }

  /// In any language and nearly any typeface, i is narrow and m is wide. Returns how well the widths fit the
  /// letters that the glyphs claim to be, or 0.5 if they cannot tell.
  double width_correlation() const {
    constexpr std::string_view kUsualWidths = "56565366335386666343657554";  // of a to z, in tenths of an em
    double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
    for (const auto& [letter, width] : widths_) {
      if (letter < 'a') continue;
      const double usual = kUsualWidths[letter - 'a'] - '0';
      n += 1, x += usual, y += width, xx += usual * usual, yy += width * width, xy += usual * width;
    }
    const double spread_x = n * xx - x * x, spread_y = n * yy - y * y;
    if (n < 12 || spread_x < n * n / 2 || spread_y < y * y / 100) return 0.5;
    return (n * xy - x * y) / std::sqrt(spread_x * spread_y);
  }

  Widths widths_;
  std::string word_;
  char32_t last_ = 0;
  int letters_ = 0;
  int unknown_ = 0;
  int odd_ = 0;  ///< signs, and the accented letters that another script's bytes turn into
  int words_ = 0;
  int words_without_vowel_ = 0;
};

}  // namespace

Typeface typeface_of(GfxFont& font) {
  Typeface face{.name = font.getNameWithoutSubsetTag()};
  for (char& c : face.name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  // Most PDFs give the style only in the font's name.
  face.is_bold =
      font.isBold() || font.getWeight() >= GfxFont::W600 || face.name.ends_with("-medi") ||
      face.name.ends_with(".b") || face.name.ends_with("-bd") ||
      is_named(face, {"bold", "black", "heavy", "-demi", "mediital", "cmbx", "sfbx", "cmssbx", "sfsx"});
  face.is_maths = face.name.starts_with("symbol") ||
                  is_named(face, {"math", "cmmi", "cmsy", "cmex", "cmbsy", "msbm", "msam", "mtmi", "mtsy",
                                  "mtex", "txmi", "txsy", "txex", "pxmi", "pxsy", "pxex", "mt-extra"});
  face.is_italic = !face.is_maths && (font.isItalic() || face.name.ends_with("-it") ||
                                      is_named(face, {"ital", "obli", "cmti", "sfti"}));
  face.is_monospaced =
      is_named(face, {"courier", "consol", "cmtt", "sftt", "nimbusmon", "lmmono", "sansmono"});
  if (font.getType() == fontType3) face.scale = type3_scale(static_cast<Gfx8BitFont&>(font));
  if (font.isCIDFont() && !font.hasToUnicodeCMap()) {
    const GooString* collection = static_cast<GfxCIDFont&>(font).getCollection();
    // Where the codes are Unicode's, as in the fonts that poppler adds to a form, a long table gives the
    // glyphs.
    constexpr unsigned kLongestTableOfASubset = 0x3000;
    face.has_only_glyph_numbers = (collection == nullptr || collection->toStr() == "Adobe-Identity") &&
                                  static_cast<GfxCIDFont&>(font).getCIDToGIDLen() <= kLongestTableOfASubset;
  }
  return face;
}

char32_t sign_named_by(const GfxFont& font, CharCode code, const Typeface& face) {
  // TeX's fonts have several sizes of most, such as parenleftbig.
  constexpr std::pair<std::string_view, char32_t> kSigns[] = {
      {"angbracketleft", U'⟨'}, {"angbracketright", U'⟩'}, {"parenleft", U'('},
      {"parenright", U')'},     {"bracketleft", U'['},     {"bracketright", U']'},
      {"braceleft", U'{'},      {"braceright", U'}'},      {"floorleft", U'⌊'},
      {"floorright", U'⌋'},     {"ceilingleft", U'⌈'},     {"ceilingright", U'⌉'},
      {"summation", U'∑'},      {"product", U'∏'},         {"integral", U'∫'},
      {"radical", U'√'},        {"union", U'∪'},           {"intersection", U'∩'},
      {"prime", U'′'},          {"bardbl", U'‖'},          {"lscript", U'ℓ'},
      {"latticetop", U'⊤'},     {"epsilon1", U'ϵ'},        {"negationslash", U'\u0338'},
      {"hatwide", U'ˆ'},        {"tildewide", U'˜'},       {"vextend", U'|'},
      {"square", U'□'}};
  const char* found =
      font.isCIDFont() ? nullptr : static_cast<const Gfx8BitFont&>(font).getCharName(code & 0xFF);
  const std::string_view name = found != nullptr ? found : "";
  if (name == "C0" && (face.name.starts_with("advp4c4e74") || face.name.starts_with("advmacmth")))
    return U'−';  // in many journals
  if (!face.is_maths) return 0;
  const auto* sign =
      std::ranges::find_if(kSigns, [&](const auto& entry) { return name.starts_with(entry.first); });
  return sign != std::end(kSigns) ? sign->second : 0;
}

void decode_glyphs(PageContent& content) {
  std::vector<FontSample> samples(content.typefaces.size());
  double last_end = 0;
  bool has_ideographs = false;
  for (Glyph& glyph : content.glyphs) {
    glyph.text = decoded(glyph, content.typefaces[glyph.typeface]);
    has_ideographs =
        has_ideographs || (!glyph.text.empty() && glyph.text[0] >= 0x3000 && glyph.text[0] < 0xD800);
    const double gap = glyph.start - std::exchange(last_end, glyph.end);
    if (!glyph.is_clear) samples[glyph.typeface].add(glyph, std::abs(gap) > 0.15 * glyph.size);
  }
  std::vector<bool> is_garbled;
  for (std::size_t i = 0; Typeface & face : content.typefaces) {
    face.is_monospaced = face.is_monospaced || samples[i].is_monospaced(has_ideographs);
    is_garbled.push_back(face.has_only_glyph_numbers || samples[i].is_nonsense(face));
    ++i;
  }
  for (Glyph& glyph : content.glyphs) {
    if (is_garbled[glyph.typeface] && glyph.text != U" ") glyph.text = kUnknownLetter;
  }
}

}  // namespace fovea::pdf
