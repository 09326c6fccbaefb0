// Small files that a codec would misread, or spend all memory or hours on.

#include <array>

#include "image/pictures.h"

namespace fovea::test {
namespace {

struct GreyPage {
  std::uint32_t side = 1;
  std::uint32_t samples = 1;
  std::uint32_t grey = 0;  ///< of the one pixel that is stored
};

void append_little(std::string& file, std::size_t number, int bytes) {
  for (int i = 0; i < bytes; ++i) file += static_cast<char>(number >> 8 * i);
}

/// Uncompressed, with a plane for each sample. The last page links to `last_link`.
std::string grey_tiff(const std::vector<GreyPage>& pages, std::size_t last_link = 0) {
  constexpr int kEntries = 9;
  constexpr int kLong = 4;
  std::string file("II*\0\x08\0\0\0", 8);
  for (const GreyPage& page : pages) {
    const std::size_t pixel = file.size() + 2 + kEntries * std::size_t{12} + 4;
    const std::array<std::pair<int, std::size_t>, kEntries> entries = {{{256, page.side},
                                                                        {257, page.side},
                                                                        {258, 8},
                                                                        {262, 1},
                                                                        {273, pixel},
                                                                        {277, page.samples},
                                                                        {278, page.side},
                                                                        {279, 1},
                                                                        {284, 2}}};
    append_little(file, kEntries, 2);
    for (const auto& [tag, value] : entries) {
      append_little(file, tag, 2);
      append_little(file, kLong, 2);
      append_little(file, 1, 4);
      append_little(file, value, 4);
    }
    append_little(file, &page == &pages.back() ? last_link : pixel + 2, 4);
    append_little(file, page.grey, 2);
  }
  return file;
}

int grey_of_page(const std::string& file, int page) {
  return decode_image(file, "upload", page).pixels.at(0);
}

TEST(HostileTiff, TenThousandPagesAreAllThere) {
  std::vector<GreyPage> pages(10'000);
  pages.back().grey = 77;
  const std::string file = grey_tiff(pages);
  EXPECT_EQ(probe_image(file, "upload").pages, 10'000);
  EXPECT_EQ(grey_of_page(file, 9'999), 77);
  EXPECT_THAT([] { probe_image(grey_tiff(std::vector<GreyPage>(100'001)), "upload"); },
              fails_with("more than 100000 pages"));
}

TEST(HostileTiff, ABrokenPageHidesNoOthers) {
  const std::string file = grey_tiff({{.grey = 10}, {.samples = 0}, {.grey = 30}});
  EXPECT_EQ(probe_image(file, "upload").pages, 3);
  EXPECT_THAT([&] { grey_of_page(file, 1); }, fails_with("corrupt"));
  EXPECT_EQ(grey_of_page(file, 2), 30);
}

TEST(HostileTiff, PagesInALoopCountOnce) {
  const std::string file = grey_tiff({{.grey = 10}, {.grey = 20}}, 8);
  EXPECT_EQ(probe_image(file, "upload").pages, 2);
  EXPECT_EQ(grey_of_page(file, 1), 20);
}

TEST(HostileTiff, ThousandsOfSamplesInAPixelAreRefused) {
  EXPECT_THAT([] { grey_of_page(grey_tiff({{.side = 14'000, .samples = 10'000}}), 0); },
              fails_with("a pixel takes 10000 bytes"));
}

TEST(HostileTiff, TilesThatDwarfTheImageAreRefused) {
  std::string file = image_fixture("tiled-planes.tif");
  for (const char tag : {'\x42', '\x43'}) {
    const std::size_t entry = file.find(std::string{tag, 1, 4, 0, 1, 0, 0, 0});
    file.replace(entry + 8, 2, std::string("\0\x80", 2));
  }
  EXPECT_THAT([&] { decode_image(file, "upload"); }, fails_with("tiles do not suit its size"));
}

TEST(HostileJpeg, AHarmlessWarningHidesNoDamage) {
  std::string jpeg = image_fixture("stray-bytes.jpg");
  jpeg.erase(jpeg.size() - 200, 198);
  EXPECT_THAT([&] { decode_image(jpeg, "upload"); }, fails_with("premature end of data segment"));
}

TEST(HostileJpeg, ScansAreCountedUpToTheEndOfTheImage) {
  const std::string jpeg = image_fixture("progressive.jpg");
  const std::size_t last_scan = jpeg.rfind("\xFF\xDA");
  const std::size_t end = jpeg.size() - 2;
  std::string scans;
  for (int i = 0; i < 100; ++i) scans += jpeg.substr(last_scan, end - last_scan);
  EXPECT_THAT([&] { probe_image(std::string(jpeg).insert(end, scans), "upload"); },
              fails_with("more than 100 scans"));
  EXPECT_EQ(digest(decode_image(jpeg + scans, "upload")), digest(decode_image(jpeg, "upload")));
}

TEST(HostileJpeg, DamageInTheLastRowsIsNoticed) {
  std::string jpeg = image_fixture("full-chroma.jpg");
  jpeg.erase(jpeg.size() - 10, 8);
  EXPECT_THAT([&] { decode_image(jpeg, "upload"); }, fails_with("premature end of data segment"));
}

}  // namespace
}  // namespace fovea::test
