#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <future>

#include "documents/pdf_files.h"
#include "fovea/documents/document.h"
#include "fovea/io.h"
#include "support/helpers.h"

namespace fovea::documents::source_test {
namespace {

using namespace std::literals;
using test::fails_with;
using testing::ElementsAre;

TEST(PageChoice, IsSortedMergedAndCutToTheDocument) {
  EXPECT_THAT(PageRanges().within(3), ElementsAre(1, 2, 3));
  EXPECT_THAT(PageRanges("10-, 7,1 - 3,2,99").within(11), ElementsAre(1, 2, 3, 7, 10, 11));
  EXPECT_THAT([] { PageRanges("4-2147483647").within(3); }, fails_with("the document has 3"));
  for (const char* text : {"0", "3-1", "1,", "-", "-3", "a", "1-2-3", "1 2", "1--2", "99999999999"}) {
    EXPECT_THAT([&] { PageRanges{text}; }, fails_with("not a page or a range")) << text;
  }
}

TEST(PdfSource, ShowsEachPageAsAViewerDoes) {
  const auto document = opened(pdf({{kRedBottomLeft},
                                    {kRedBottomLeft, "/MediaBox [0 0 200 100] /Rotate 90"},
                                    {kRedBottomLeft, "/MediaBox [0 0 200 100] /CropBox [25 0 75 100]"}}));
  ASSERT_EQ(document.pages(), 3);
  std::vector<std::future<RgbImage>> pages;
  for (const int number : {1, 2, 3}) {
    pages.push_back(
        std::async(std::launch::async, [&, number] { return document.page(number, 400, {}).pixels; }));
  }
  const RgbImage plain = pages[0].get(), rotated = pages[1].get(), cropped = pages[2].get();
  ASSERT_EQ(plain.size, (Size{400, 200}));
  EXPECT_THAT(colour_at(plain, 10, 190), ElementsAre(255, 0, 0));
  ASSERT_EQ(rotated.size, (Size{200, 400}));
  EXPECT_THAT(colour_at(rotated, 10, 10), ElementsAre(255, 0, 0));
  ASSERT_EQ(cropped.size, (Size{200, 400}));
  EXPECT_THAT(colour_at(cropped, 90, 390), ElementsAre(255, 0, 0));
  EXPECT_THAT(colour_at(cropped, 110, 390), ElementsAre(255, 255, 255));
  EXPECT_THAT([&] { document.page(4, 400, {}); }, fails_with("a.pdf: there is no page 4"));
}

TEST(PdfSource, ScalesPagesOfAbsurdSizes) {
  const auto document = opened(pdf({{"", "/MediaBox [0 0 1000000 1000000]"},
                                    {"", "/MediaBox [0 0 1 1]"},
                                    {"", "/MediaBox [0 0 14400 1]"}}));
  EXPECT_EQ(document.page(1, 300, {}).pixels.size, (Size{300, 300}));
  EXPECT_EQ(document.page(2, 300, {}).pixels.size, (Size{300, 300}));
  EXPECT_EQ(document.page(3, 300, {}).pixels.size, (Size{300, 1}));
}

TEST(PdfSource, GivesEachPagesText) {
  const auto document =
      opened(pdf({{""}, {"BT /F 12 Tf 10 50 Td (Stra\\373e 5) Tj ET"}}, {.title = "x\\nPages: 99"}));
  EXPECT_EQ(document.pages(), 2);
  EXPECT_EQ(document.text_layer(1, {}), "");
  EXPECT_THAT(document.text_layer(2, {}), testing::StartsWith("Straße 5"));
}

TEST(PdfSource, LeavesOutTextThatIsCroppedAway) {
  std::string words;
  for (const char* word : {"150 260 Td (shown)", "110 260 Td (left)", "200 260 Td (right)",
                           "150 285 Td (above)", "150 230 Td (below)"}) {
    words += fmt::format("BT /F 10 Tf {} Tj ET ", word);
  }
  for (const int angle : {0, 90, 180, 270}) {
    const std::string boxes =
        fmt::format("/MediaBox [100 150 400 300] /CropBox [140 250 190 280] /Rotate {}", angle);
    std::string text = opened(pdf({{""}, {words, boxes}})).text_layer(2, {});
    std::erase_if(text, [](char letter) { return letter <= ' '; });
    EXPECT_EQ(text, "shown") << angle;
  }
}

TEST(PdfSource, NeedsNeitherItsNameNorItsSignatureFirst) {
  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder.write("-v", "junk\n" + pdf({{kRedBottomLeft}}));
  const auto document = Document::open(path, {}, {});
  std::filesystem::remove(path);
  EXPECT_THAT(colour_at(document.page(1, 200, {}).pixels, 5, 95), ElementsAre(255, 0, 0));
}

TEST(PdfSource, DoesNotPassADamagedPageOffAsBlank) {
  const auto scan = [](const std::string& filter, const std::string& bytes) {
    return pdf(
        {{"200 0 0 100 0 0 cm /I Do"}},
        {pdf_stream(
            "/Subtype /Image /Width 64 /Height 64 /ColorSpace /DeviceGray /BitsPerComponent 8 /Filter " +
                filter,
            bytes)});
  };
  for (const std::string& file : {pdf({{pdf_stream("/Filter /FlateDecode", "not deflated")}}),
                                  pdf({{"BT /F 12 Tf 10 50 Td (cut of"}}), scan("/DCTDecode", "no JPEG"),
                                  scan("/JPXDecode", "no JPEG 2000"), scan("/FlateDecode", "not deflated")}) {
    EXPECT_THAT([&] { opened(file).page(1, 200, {}); }, fails_with("a.pdf: the PDF is damaged")) << file;
  }
}

TEST(PdfSource, DoesNotBelieveAnyCountOfPages) {
  const auto claiming = [](long long pages, std::size_t bytes) {
    std::string file =
        fmt::format("%PDF-1.4\n9 0 obj\n<< /Linearized 1 /L {} /H [1 1] /O 6 /E 99 /N {} /T 1 >>\nendobj\n",
                    bytes, pages);
    const std::string rest = pdf({{""}});
    return file.append(bytes - file.size() - rest.size(), '\n') + rest;
  };
  EXPECT_THAT([&] { opened(claiming(2'000'000'000, 2000)); }, fails_with("claims to have 2000000000 pages"));
  EXPECT_THAT([&] { opened(claiming(2001, 2000)); }, fails_with("a.pdf: the PDF is damaged (it claims"));
  EXPECT_THAT([&] { opened(claiming(100'001, 200'000)); }, fails_with("claims to have 100001 pages"));
}

TEST(PdfSource, QuotesOnlyPrintableText) {
  EXPECT_THAT(
      [] { opened(pdf({{"\x1b\xff\aop"}})).page(1, 200, {}); },
      testing::ThrowsMessage<Error>(testing::MatchesRegex("a.pdf: the PDF is damaged \\([ -~]+\\)[a-z, ]*")));
}

TEST(PdfSource, OpensWithEitherPassword) {
  // Written by reportlab, with copying forbidden.
  const auto with = [](const char* password) {
    return Document::open(test::data_path("documents/locked.pdf"), {.password = password}, {});
  };
  EXPECT_THAT([&] { with(""); }, fails_with("locked and needs a password"));
  EXPECT_THAT([&] { with("guess"); }, fails_with("the password is wrong"));
  EXPECT_EQ(with("-user").page(1, 200, {}).pixels.size, (Size{200, 100}));
  EXPECT_THAT(with("owner").text_layer(1, {}), testing::StartsWith("Secret"));
}

TEST(PdfSource, StopsOnRequest) {
  const auto document = opened(pdf({{""}}));
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(document.page(1, 200, source.get_token()), Cancelled);
  EXPECT_THROW(document.text_layer(1, source.get_token()), Cancelled);
}

TEST(PdfSource, NamesTheLimitThatItReached) {
  const std::string file = pdf({{"", "/MediaBox [0 0 9 9]"}});
  EXPECT_THAT([&] { opened(file, {.memory_limit = 300 << 20}).page(1, 16000, {}).pixels; },
              fails_with("out of memory (its limit is 300 MiB)"));
  EXPECT_THAT([&] { opened(file, {.time_limit = 0s}); }, fails_with("out of time"));
}

TEST(DocumentSource, NamesWhatIsWrongWithAFile) {
  const test::TemporaryFolder folder;
  const auto opening = [](const std::filesystem::path& path) {
    return [=] { Document::open(path, {}, {}); };
  };
  EXPECT_THAT(opening(folder.write("a", "")), fails_with("/a: the file is empty"));
  EXPECT_THAT(opening(folder.write("b", "BM is text")), fails_with("/b: not a PDF or a picture"));
  EXPECT_THAT(opening(folder.write("c", "PK\3\4\0\0"s + pdf({{""}}))), fails_with("not a PDF or a picture"));
  EXPECT_THAT(opening(folder.write("d", pdf({{""}}).substr(0, 60))), fails_with("/d: the PDF is damaged"));
  EXPECT_THAT(opening(folder.write("e", pdf({}))), fails_with("/e: the PDF is damaged"));
  EXPECT_THAT(opening(folder.write("f", "\x89PNG %PDF-")), fails_with("/f: the PNG file is cut off"));
  EXPECT_THAT(opening(folder.path() / "g"), fails_with("/g: cannot open the file: No such file"));
  EXPECT_THAT(opening(folder.path()), fails_with("not a regular file"));
  ASSERT_EQ(mkfifo((folder.path() / "h").c_str(), 0600), 0);
  EXPECT_THAT(opening(folder.path() / "h"), fails_with("/h: not a regular file"));
}

Document picture(const std::string& name) {
  return Document::open(test::data_path("images/" + name), {}, {});
}

TEST(PictureSource, HasOnePageUnlessItIsATiff) {
  for (const char* name : {"plain.jpg", "plain.png", "animated.gif", "animated.webp", "os2.bmp", "plain.heic",
                           "plain.avif", "tiled-bigtiff.tif", "big-endian-16.tif"}) {
    EXPECT_EQ(picture(name).pages(), 1) << name;
  }
  const auto tiff = picture("pages.tif");
  ASSERT_GT(tiff.pages(), 1);
  EXPECT_NE(tiff.page(1, 99, {}).pixels.pixels, tiff.page(2, 99, {}).pixels.pixels);
}

TEST(PictureSource, IsOnlyEverScaledDown) {
  EXPECT_EQ(picture("4000x3.png").page(1, 375, {}).pixels.size, (Size{3000, 2}));
  EXPECT_EQ(picture("one-pixel.png").page(1, 1000, {}).pixels.size, (Size{1, 1}));
}

TEST(PictureSource, LeavesAReceiptItsWidth) {
  const auto fitted = [](Size size) {
    const RgbImage black{size, std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height)};
    return opened(to_png(black)).page(1, 100, {}).pixels.size;
  };
  EXPECT_EQ(fitted({210, 297}), (Size{71, 100}));
  EXPECT_EQ(fitted({100, 200}), (Size{50, 100}));
  EXPECT_EQ(fitted({100, 800}), (Size{50, 400}));
}

TEST(PictureSource, GivesAFaxSquarePixels) {
  // Two rows of four pixels, at 200 by 100 dpi. The fractions start at byte 8, and the pixels at 24.
  std::string file = "II*\0\x20\0\0\0"s;
  const auto add = [&](std::initializer_list<int> shorts) {
    for (const int value : shorts) file += {static_cast<char>(value), static_cast<char>(value >> 8)};
  };
  add({200, 0, 1, 0, 100, 0, 1, 0, 0, 0, 0xFFFF, 0xFFFF, 8});
  for (const auto& [tag, value] :
       {std::pair{256, 4}, {257, 2}, {258, 8}, {262, 1}, {273, 24}, {279, 8}, {282, 8}, {283, 16}}) {
    add({tag, tag < 282 ? 4 : 5, 1, 0, value, 0});
  }
  add({0, 0});
  const RgbImage page = opened(file).page(1, 99, {}).pixels;
  ASSERT_EQ(page.size, (Size{4, 4}));
  EXPECT_THAT(colour_at(page, 0, 1), ElementsAre(0, 0, 0));
  EXPECT_THAT(colour_at(page, 0, 2), ElementsAre(255, 255, 255));
}

}  // namespace
}  // namespace fovea::documents::source_test
