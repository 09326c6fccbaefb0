// What the PDF renderer finds on a page, and what it admits to leaving out.

#include <gmock/gmock.h>

#include <cstdlib>

#include "documents/pdf_files.h"
#include "fovea/io.h"
#include "support/helpers.h"

namespace fovea::documents::source_test {
namespace {

using namespace std::literals;
using test::fails_with;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = Concern::Kind;

constexpr const char* kSomeText = "BT /F 12 Tf 10 80 Td (Some text) Tj ET ";

std::vector<Concern> concerns_of(const std::string& file) {
  return opened(file).page(1, 400, {}).concerns;
}

auto is_only(Kind kind, const std::string& words) {
  return ElementsAre(
      AllOf(testing::Field(&Concern::kind, kind), testing::Field(&Concern::message, HasSubstr(words))));
}

std::string with_picture(const std::string& entries, const std::string& bytes) {
  return pdf({{kSomeText + "200 0 0 70 0 0 cm /I Do"s}},
             {pdf_stream("/Subtype /Image /Width 64 /Height 64 " + entries, bytes)});
}

TEST(PdfFlaws, APageThatIsDrawnInPartSaysSo) {
  EXPECT_THAT(concerns_of(pdf({{kSomeText + "/Lost Do"s}})),
              is_only(Kind::partly_drawn, "'Lost' is unknown"));
  EXPECT_THAT(concerns_of(pdf({{kSomeText + "BT /F 12 Tf (cut of"s}})),
              is_only(Kind::partly_drawn, "string"));
  EXPECT_THAT(concerns_of(pdf({{"BT /Lost 12 Tf (a) Tj ET "s + kSomeText}})),
              is_only(Kind::partly_drawn, "font"));
}

TEST(PdfFlaws, SoDoesOneWhosePictureIsCutOffOrCorrupt) {
  RgbImage noise{{64, 64}, std::vector<std::uint8_t>(std::size_t{3} * 64 * 64)};
  for (std::size_t i = 0; i < noise.pixels.size(); ++i) noise.pixels[i] = i * i % 251;
  const std::string rgb = "/ColorSpace /DeviceRGB /BitsPerComponent 8 ", jpeg = to_jpeg(noise);
  for (const auto& [entries, bytes] : {std::pair{rgb + "/Filter /DCTDecode", jpeg},
                                       {rgb, std::string(noise.pixels.size(), 'a')},
                                       {"/ImageMask true", std::string(512, 'a')}}) {
    EXPECT_THAT(concerns_of(with_picture(entries, bytes)), IsEmpty()) << entries;
    EXPECT_THAT(concerns_of(with_picture(entries, bytes.substr(0, bytes.size() / 2))),
                is_only(Kind::partly_drawn, "cut off"));
  }
  EXPECT_THAT(
      concerns_of(with_picture(rgb + "/Filter /DCTDecode", jpeg.substr(0, jpeg.size() / 2) + "\xFF\xD9")),
      is_only(Kind::partly_drawn, "corrupt"));
}

TEST(PdfFlaws, SloppinessThatLosesNothingIsNone) {
  EXPECT_THAT(concerns_of(pdf({{kSomeText + "Q h /Lost gs"s}})), IsEmpty());
  EXPECT_THAT(
      concerns_of(pdf({{kSomeText, "/MediaBox [0 0 200 100] /Annots [<< /Subtype /Link /Dest 5 >>]"}})),
      IsEmpty());
}

TEST(PdfFlaws, APageWhoseContentIsLostIsNotBlank) {
  std::string file = pdf({{kSomeText}});
  file.replace(file.find("/Contents 5"), 11, "/Contents 9");
  EXPECT_THAT([&] { concerns_of(file); }, fails_with("the PDF is damaged"));
}

TEST(PdfFonts, AMissingOneIsNamed) {
  const std::string file =
      pdf({{"BT /F 20 Tf 10 50 Td <8acb6c4266f8> Tj ET"}},
          {.font = "<< /Type /Font /Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /UniJIS-UCS2-H "
                   "/DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3 "
                   "/CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> >>] >>"});
  EXPECT_THAT(concerns_of(file), IsEmpty());

  const test::TemporaryFolder folder;
  const auto only = [&](const std::string& fonts) {
    const std::string settings =
        fmt::format("<fontconfig>{}<cachedir>{}</cachedir></fontconfig>", fonts, folder.path().string());
    setenv("FONTCONFIG_FILE", folder.write("fonts.conf", settings).c_str(), 1);
  };
  only("<dir>/usr/share/fonts/truetype/dejavu</dir>");
  EXPECT_THAT(concerns_of(file), is_only(Kind::missing_font, "U+8ACB were not drawn; install HeiseiMin-W3"));
  EXPECT_THAT(concerns_of(pdf({{kSomeText}})), IsEmpty());
  only("");
  EXPECT_THAT([&] { concerns_of(file); }, fails_with("a font is missing"));
  unsetenv("FONTCONFIG_FILE");
}

/// Its one field has no stored appearance.
std::string pdf_form(const std::string& field, const std::string& form, const std::string& catalog = "") {
  return pdf({{kSomeText, "/MediaBox [0 0 200 100] /Annots [3 0 R]"}},
             {.object = "<< /Subtype /Widget /T (a) /F 4 /Rect [10 10 190 40] /DA (/Helv 12 Tf 0 g) " +
                        field + " >>",
              .catalog = fmt::format("/AcroForm << /Fields [3 0 R] {} >> {}", form, catalog)});
}

TEST(PdfForms, ShowValuesAsTheyWereEntered) {
  const std::string value = "<feff22640020007a01420020041600208acb>";
  for (const std::string& field : {"/FT /Tx /V " + value, "/FT /Tx /Ff 4096 /V " + value,
                                   fmt::format("/FT /Ch /Ff 131072 /Opt [{0}] /V {0}", value)}) {
    for (const char* resources : {"/NeedAppearances true /DR << /Font << /Helv << /Type /Font /Subtype "
                                  "/Type1 /BaseFont /Helvetica >> >> >>",
                                  "/DR << >>", ""}) {
      const auto document = opened(pdf_form(field, resources));
      EXPECT_THAT(document.page(1, 400, {}).concerns, IsEmpty()) << field << resources;
      EXPECT_THAT(document.text_layer(1, {}), HasSubstr("≤ zł Ж 請")) << field << resources;
    }
  }
}

TEST(PdfForms, AValueMayBeInUtf8) {
  EXPECT_THAT(opened(pdf_form("/FT /Tx /V <efbbbf7ac582>", "")).text_layer(1, {}), HasSubstr("\nzł"));
}

TEST(PdfForms, AValueThatIsDrawnReversedIsAConcern) {
  EXPECT_THAT(concerns_of(pdf_form("/FT /Tx /V <feff05d005d1>", "")),
              is_only(Kind::partly_drawn, "reversed"));
}

TEST(PdfForms, AnEmptyAppearanceDoesNotHideTheValue) {
  // Object 7 is the second page's content.
  const std::string file =
      pdf({{kSomeText, "/MediaBox [0 0 200 100] /Annots [3 0 R]"},
           {pdf_stream("/Subtype /Form /BBox [0 0 180 30]", "/Tx BMC EMC")}},
          {.object = "<< /Subtype /Widget /FT /Tx /T (a) /V (chairs) /F 4 /Rect [10 10 190 40] "
                     "/DA (/Helv 12 Tf 0 g) /AP << /N 7 0 R >> >>",
           .catalog = "/AcroForm << /Fields [3 0 R] >>"});
  EXPECT_THAT(opened(file).text_layer(1, {}), HasSubstr("chairs"));
}

TEST(PdfForms, ALetterThatNoFontHasIsAConcern) {
  EXPECT_THAT(concerns_of(pdf_form("/FT /Tx /V <feff00610378>", "")), is_only(Kind::missing_font, "U+0378"));
}

TEST(PdfForms, XfaIsRefusedOrFlaggedUnlessThePagesShowTheFields) {
  const std::string xfa = "/XFA [(template) 4 0 R]", dynamic = "/NeedsRendering true";
  const std::string bare = "/AcroForm << /Fields [] " + xfa + " >> ";
  EXPECT_THAT([&] { opened(pdf({{kSomeText}}, {.catalog = bare + dynamic})); },
              fails_with("dynamic XFA form"));
  EXPECT_THAT([&] { opened(pdf_form("/FT /Sig", xfa, dynamic)); }, fails_with("dynamic XFA form"));
  EXPECT_THAT(concerns_of(pdf({{kSomeText}}, {.catalog = bare})), is_only(Kind::unread_content, "XFA"));
  EXPECT_THAT(concerns_of(pdf_form("/FT /Tx /V (Chairs)", xfa)), IsEmpty());
  EXPECT_THAT(concerns_of(pdf_form("/FT /Tx /V (Chairs)", xfa, dynamic)), IsEmpty());
}

std::string pdf_holding(const std::string& name, const std::string& bytes, const std::string& catalog) {
  return pdf({{kSomeText}},
             {.object = pdf_stream("/Type /EmbeddedFile", bytes),
              .catalog = fmt::format(
                  "{0} /Names << /EmbeddedFiles << /Names [({1}) << /F ({1}) /EF << /F 3 0 R >> >>] >> >>",
                  catalog, name)});
}

TEST(PdfPortfolio, HasThePagesOfItsPdfsAndNamesItsOtherFiles) {
  const std::string inner = pdf({{kRedBottomLeft}, {"BT /F 12 Tf 10 50 Td (Inside) Tj ET"}});
  const auto portfolio = opened(pdf_holding("inner.pdf", inner, "/Collection << >>"));
  ASSERT_EQ(portfolio.pages(), 3);
  EXPECT_THAT(portfolio.page(1, 200, {}).concerns, IsEmpty());
  EXPECT_THAT(colour_at(portfolio.page(2, 200, {}).pixels, 5, 95), ElementsAre(255, 0, 0));
  EXPECT_THAT(portfolio.text_layer(3, {}), HasSubstr("Inside"));

  for (const char* bytes : {"notes", "%PDF-1.4 cut off"}) {
    EXPECT_THAT(
        concerns_of(pdf_holding("other", bytes, "/Collection << >>")),
        is_only(Kind::unread_content, "portfolio, and 1 of its files could not be read as PDFs: other"));
  }
  EXPECT_EQ(opened(pdf_holding("attached.pdf", inner, "")).pages(), 1);
}

std::vector<std::string> layer_words(const std::string& file) {
  std::vector<std::string> texts;
  const PageLayer layer = opened(file).layer(1).value();
  for (const LayerWord& word : layer.words) texts.push_back(word.text);
  return texts;
}

TEST(PdfWords, SpellOutLigaturesAndJoinAccents) {
  // In the standard encoding, 256 is the ligature fi and 310 the dieresis.
  EXPECT_THAT(layer_words(pdf({{"BT /F 12 Tf 10 50 Td [(\\256t f) -111 (\\310) 444 (ur)] TJ ET"}})),
              ElementsAre("fit", "für"));
}

TEST(PdfWords, OfAFontWithScrambledLettersAreUnknown) {
  const auto shifted_by = [](int shift) {
    std::string map = "1 begincodespacerange <00> <ff> endcodespacerange 26 beginbfchar ";
    for (int i = 0; i < 26; ++i) map += fmt::format("<{:02x}> <{:04x}> ", 'a' + i, 'a' + (i + shift) % 26);
    return layer_words(
               pdf({{"BT /F 6 Tf 5 50 Td (the quick brown fox jumps over the lazy dog again) Tj ET"}},
                   {.object = pdf_stream("", map + "endbfchar"),
                    .font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 3 0 R >>"}))
        .at(0);
  };
  EXPECT_EQ(shifted_by(0), "the");
  for (const int shift : {1, 7, 13}) EXPECT_EQ(shifted_by(shift), "\uFFFD\uFFFD\uFFFD") << shift;
}

TEST(PdfWords, HaveTheirBoxSizeAndFont) {
  const std::string content =
      "BT /F 10 Tf 20 50 Td (Hill top) Tj 2 0 0 2 20 10 Tm /B 9 Tf (Stra\\373e) Tj ET";
  const auto document =
      opened(pdf({{content}, {content, "/MediaBox [0 0 200 100] /CropBox [10 0 110 100] /Rotate 90"}}));
  const std::vector<LayerWord> words = document.layer(1).value().words;
  ASSERT_EQ(words.size(), 3U);
  const auto facts = [](const LayerWord& word) {
    return std::tuple(word.text, word.size, word.is_bold, word.is_italic, word.angle, word.ends_in_space);
  };
  EXPECT_EQ(facts(words[0]), std::tuple("Hill"s, 10.0F, false, false, 0, true));
  EXPECT_EQ(facts(words[2]), std::tuple("Straße"s, 18.0F, true, true, 0, false));

  // By Adobe's metrics, "Hill" is 1.388 em wide.
  const auto sides = [](const Box& box) {
    return std::array{box.top_left.x, box.top_left.y, box.bottom_right.x, box.bottom_right.y};
  };
  const auto are = [](std::array<float, 4> expected) {
    return testing::Pointwise(FloatNear(1e-4F), expected);
  };
  EXPECT_THAT(sides(words[0].box), are({0.1F, 0.42F, 0.1694F, 0.52F}));
  const LayerWord turned = document.layer(2).value().words.at(0);
  EXPECT_THAT(sides(turned.box), are({0.48F, 0.1F, 0.58F, 0.2388F}));
  EXPECT_EQ(turned.angle, 90);
  EXPECT_TRUE(turned.is_visible);
}

TEST(PdfWords, AreVisibleOnlyIfTheyLeaveInk) {
  std::string content;
  const auto write = [&](int y, const std::string& before, const std::string& word,
                         const std::string& after = "") {
    content += fmt::format("q {} BT /F 8 Tf 10 {} Td ({}) Tj ET {} Q ", before, y, word, after);
  };
  write(90, "", "plain");
  write(90, "3 Tr", "recognised");
  write(90, "/Clear gs", "transparent");
  write(80, "1 g", "white");
  write(70, "0 0 1 1 re W n", "clipped");
  write(60, "", "covered", "0.5 g 0 56 99 12 re f");
  write(40, "0 36 99 12 re f 1 g", "inverse");
  write(20, "1 Tr", "outlined");
  write(10, "", ".");
  std::vector<std::string> visible, hidden;
  const PageLayer layer = opened(pdf({{content}})).layer(1).value();
  for (const LayerWord& word : layer.words) (word.is_visible ? visible : hidden).push_back(word.text);
  EXPECT_THAT(visible, ElementsAre("plain", "inverse", "outlined", "."));
  EXPECT_THAT(hidden, ElementsAre("recognised", "transparent", "white", "clipped", "covered"));
}

TEST(PdfWords, OfHebrewAreInReadingOrder) {
  const std::string file =
      pdf({{"BT /F 12 Tf 10 50 Td (1.5cba) Tj ET"}},
          {.font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica "
                   "/FirstChar 97 /LastChar 99 /Widths [600 600 600] /FontDescriptor << /MissingWidth 600 >> "
                   "/Encoding << /Differences [97 /afii57664 /afii57665 /afii57666] >> >>"});
  EXPECT_THAT(layer_words(file), ElementsAre("1.5", "\u05D0\u05D1\u05D2"));
}

}  // namespace
}  // namespace fovea::documents::source_test
