#include "pdf/writing/glyphless_font.h"

#include <fmt/core.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace fovea::pdf {
namespace {

constexpr char32_t kReplacement = 0xFFFD;
constexpr std::size_t kMostCodes = 0xFFFF;

/// TrueType consists of big-endian 16-bit words.
using FontWords = std::vector<int>;

std::string big_endian(const FontWords& words) {
  std::string bytes;
  for (const int word : words) bytes += {static_cast<char>(word >> 8), static_cast<char>(word)};
  return bytes;
}

std::string big_endian_32(std::size_t number) {
  return big_endian({static_cast<int>(number >> 16 & 0xFFFF), static_cast<int>(number & 0xFFFF)});
}

std::uint32_t table_checksum(const FontWords& words) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < words.size(); ++i)
    sum += std::uint32_t{static_cast<std::uint16_t>(words[i])} << (i % 2 == 0 ? 16 : 0);
  return sum;
}

/// The tables that PDF requires of a TrueType font. Glyph 1 is a diagonal, which has no area but gives the
/// glyph the box that some viewers select by.
std::string font_program() {
  constexpr int kWide = GlyphlessFont::kAdvance, kUp = GlyphlessFont::kAscent,
                kDown = GlyphlessFont::kDescent;
  const std::pair<const char*, FontWords> tables[] = {
      {"glyf", {1, 0, kDown, kWide, kUp, 1, 0, 0x0101, 0, kWide, kDown, kUp - kDown}},
      {"head", {1, 0, 1, 0, 0, 0,     0x5F0F, 0x3CF5, 3, 1000, 0, 0, 0, 0,
                0, 0, 0, 0, 0, kDown, kWide,  kUp,    0, 8,    2, 0, 0}},
      {"hhea", {1, 0, kUp, kDown, 0, kWide, 0, 0, kWide, 1, 0, 0, 0, 0, 0, 0, 0, 2}},
      {"hmtx", {kWide, 0, kWide, 0}},
      {"loca", {0, 0, 12}},
      {"maxp", {1, 0, 2, 2, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}}};
  constexpr std::size_t kDirectoryBytes = 12 + 16 * 6;
  std::string directory = big_endian({1, 0, 6, 64, 2, 32});
  std::string body;
  for (const auto& [tag, words] : tables) {
    directory += tag + big_endian_32(table_checksum(words)) + big_endian_32(kDirectoryBytes + body.size()) +
                 big_endian_32(2 * words.size());
    body += big_endian(words) + std::string(words.size() % 2 * 2, '\0');
  }
  return directory + body;
}

std::string utf16_digits(char32_t letter) {
  const std::uint32_t code = letter;
  if (code < 0x10000) return fmt::format("{:04X}", code);
  return fmt::format("{:04X}{:04X}", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
}

std::string unicode_map(const std::map<char32_t, std::size_t>& codes) {
  constexpr std::size_t kMostInSection = 100;
  std::string map =
      "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n"
      "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n"
      "/CMapName /Adobe-Identity-UCS def\n/CMapType 2 def\n"
      "1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n";
  for (auto next = codes.begin(); next != codes.end();) {
    std::string section;
    std::size_t count = 0;
    for (; next != codes.end() && count < kMostInSection; ++next, ++count)
      section += fmt::format("<{:04X}> <{}>\n", next->second, utf16_digits(next->first));
    map += fmt::format("{} beginbfchar\n{}endbfchar\n", count, section);
  }
  return map + "endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n";
}

}  // namespace

GlyphlessFont::GlyphlessFont(QPDF& pdf)
    : to_unicode_(pdf.newStream("")), to_glyph_(pdf.newStream("")), codes_{{kReplacement, 1}} {
  const auto add = [&](const std::string& text) {
    return pdf.makeIndirectObject(QPDFObjectHandle::parse(&pdf, text));
  };
  const std::string program = font_program();
  QPDFObjectHandle file = pdf.newStream(program);
  file.getDict().replaceKey("/Length1", QPDFObjectHandle::newInteger(std::ssize(program)));
  QPDFObjectHandle descriptor = add(fmt::format(
      "<< /Type /FontDescriptor /FontName /Glyphless /Flags 4 /FontBBox [0 {0} {1} {2}] /ItalicAngle 0 "
      "/Ascent {2} /Descent {0} /CapHeight {2} /StemV 80 /FontFile2 {3} >>",
      kDescent, kAdvance, kAscent, file.unparse()));
  QPDFObjectHandle glyphs = add(fmt::format(
      "<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Glyphless /DW {} /FontDescriptor {} /CIDToGIDMap {} "
      "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> >>",
      kAdvance, descriptor.unparse(), to_glyph_.unparse()));
  font_ = add(fmt::format(
      "<< /Type /Font /Subtype /Type0 /BaseFont /Glyphless /Encoding /Identity-H /DescendantFonts [{}] "
      "/ToUnicode {} >>",
      glyphs.unparse(), to_unicode_.unparse()));
}

std::string GlyphlessFont::name_on(QPDFPageObjectHelper& page) {
  // Resources that pages share stay shared, since a copy for each page could square the file's size.
  QPDFObjectHandle resources = page.getAttribute("/Resources", false);
  if (!resources.isDictionary())
    resources = page.getObjectHandle().replaceKeyAndGetNew("/Resources", QPDFObjectHandle::newDictionary());
  if (!resources.getKey("/Font").isDictionary())
    resources.replaceKey("/Font", QPDFObjectHandle::newDictionary());
  QPDFObjectHandle fonts = resources.getKey("/Font");
  for (int number = 1;; ++number) {
    std::string name = fmt::format("/Glyphless{}", number);
    if (!fonts.hasKey(name)) fonts.replaceKey(name, font_);
    if (fonts.getKey(name).getObjGen() == font_.getObjGen()) return name;
  }
}

std::string GlyphlessFont::operand(std::u32string_view text) {
  std::string digits;
  for (char32_t letter : text) {
    if (codes_.size() == kMostCodes && !codes_.contains(letter)) letter = kReplacement;
    digits += fmt::format("{:04X}", codes_.try_emplace(letter, codes_.size() + 1).first->second);
  }
  return '<' + digits + '>';
}

void GlyphlessFont::finish() {
  const QPDFObjectHandle none = QPDFObjectHandle::newNull();
  to_unicode_.replaceStreamData(unicode_map(codes_), none, none);
  to_glyph_.replaceStreamData(big_endian(FontWords(codes_.size() + 1, 1)), none, none);
}

}  // namespace fovea::pdf
