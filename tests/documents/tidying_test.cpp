#include <gmock/gmock.h>

#include "documents/scan/scan.h"
#include "fovea/documents/writer.h"

namespace fovea::documents::tidying_test {
namespace {

constexpr Size kLetter{1583, 2048};

RgbImage paper() {
  return {kLetter, std::vector<std::uint8_t>(std::size_t{3} * kLetter.width * kLetter.height, 255)};
}

void fill(RgbImage& page, Rect rect, std::uint8_t shade = 0) {
  for (std::ptrdiff_t y = rect.y; y < rect.y + rect.height; ++y)
    std::fill_n(page.pixels.begin() + 3 * (y * page.size.width + rect.x), 3 * rect.width, shade);
}

/// Twelve lines: a title, `dots` dots, a number with decimal points, and a page number.
RgbImage contents(int dots) {
  RgbImage page = paper();
  for (int y = 300; y < 780; y += 40) {
    for (int x = 200; x < 400; x += 14) fill(page, {x, y - 16, 4, 16});
    for (int dot = 0; dot < dots; ++dot) fill(page, {420 + 16 * dot, y - 4, 4, 4});
    for (int x = 1100; x < 1250; x += 24) {
      fill(page, {x, y - 16, 5, 16});
      fill(page, {x + 12, y - 4, 4, 4});
    }
  }
  return page;
}

TEST(Leaders, GoWhileDecimalPointsStay) {
  RgbImage page = contents(40);
  EXPECT_EQ(erase_leaders(page), 12);
  EXPECT_TRUE(page.pixels == contents(0).pixels);
}

TEST(Leaders, AreNotSeenInEllipses) {
  RgbImage page = contents(5);
  EXPECT_EQ(erase_leaders(page), 0);
  EXPECT_TRUE(page.pixels == contents(5).pixels);
}

TEST(Margins, ALetterPageBecomesThreeTilesWide) {
  RgbImage page = paper();
  fill(page, {130, 300, 1320, 1200});
  const Box frame = without_margins(page);
  EXPECT_LT(frame.top_left.x * kLetter.width, 130);
  EXPECT_GT(frame.bottom_right.x * kLetter.width, 1450);
  EXPECT_LE((frame.bottom_right.x - frame.top_left.x) * kLetter.width,
            0.75 * (frame.bottom_right.y - frame.top_left.y) * kLetter.height);
}

TEST(Margins, AFaintNoteInThemIsKept) {
  RgbImage page = paper();
  fill(page, {700, 900, 200, 200});
  EXPECT_GT(without_margins(page).top_left.x, 0.05);
  fill(page, {1560, 2020, 16, 16}, 225);
  EXPECT_GE(without_margins(page).bottom_right.x * kLetter.width, 1576);
  EXPECT_GE(without_margins(page).bottom_right.y * kLetter.height, 2036);
}

TEST(Captions, StandWhereTheyArePrinted) {
  const Block table{.kind = BlockKind::table, .cells = {{{{"cell"}}}}, .box = Box{{0, 0.4F}, {1, 0.6F}}};
  const auto text_with_caption_at = [&](float y) {
    const Block caption{.kind = BlockKind::caption, .text = {{"Table"}}, .box = Box{{0, y}, {1, y + 0.02F}}};
    return Writer(Format::txt, "a", {}).page({.blocks = {caption, table}});
  };
  EXPECT_EQ(text_with_caption_at(0.35F), "Table\n\ncell\n");
  EXPECT_EQ(text_with_caption_at(0.62F), "cell\n\nTable\n");
}

}  // namespace
}  // namespace fovea::documents::tidying_test
