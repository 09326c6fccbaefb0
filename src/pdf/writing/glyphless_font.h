#pragma once

#include <qpdf/QPDF.hh>
#include <qpdf/QPDFPageObjectHelper.hh>

#include <map>
#include <string>
#include <string_view>

namespace fovea::pdf {

/// A font for any script, in which every character is the same glyph without ink. Only its ToUnicode map
/// tells the characters apart.
class GlyphlessFont {
 public:
  // In thousandths of the font's size. A glyph is exactly as high as that size.
  static constexpr int kAdvance = 500;
  static constexpr int kAscent = 800;
  static constexpr int kDescent = -200;

  explicit GlyphlessFont(QPDF& pdf);

  /// Adds the font to the page's resources, and returns its name there.
  std::string name_on(QPDFPageObjectHelper& page);

  /// The operand of Tj that shows `text`.
  std::string operand(std::u32string_view text);

  /// Call it after the last `operand`.
  void finish();

 private:
  QPDFObjectHandle to_unicode_;
  QPDFObjectHandle to_glyph_;
  QPDFObjectHandle font_;
  std::map<char32_t, std::size_t> codes_;
};

}  // namespace fovea::pdf
