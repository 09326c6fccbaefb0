#include "documents/scan/scan.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <future>
#include <numbers>
#include <random>

#include "documents/scan/boxes.h"
#include "documents/tesseract/orientation.h"
#include "documents/tesseract/second_reading.h"
#include "fovea/types/image.h"
#include "support/helpers.h"

namespace fovea::documents::scan_test {
namespace {

using testing::IsEmpty;
using Colour = std::array<std::uint8_t, 3>;

constexpr Size kPage{900, 1200};
constexpr Colour kWhite{255, 255, 255}, kBlack{0, 0, 0}, kYellowed{230, 216, 168};
// Places in examples/page.png.
constexpr Rect kWord{145, 146, 66, 24}, kFirstLine{76, 146, 730, 25}, kDigits{250, 774, 32, 22};

const RgbImage& example() {
  static const RgbImage page = Image::from_file(test::data_path("../../examples/page.png")).decode();
  return page;
}

int example_level(int x, int y) {
  const bool is_inside = x >= 0 && y >= 0 && x < kPage.width && y < kPage.height;
  return is_inside ? example().pixels.data()[(y * kPage.width + x) * 3] : 255;
}

RgbImage drawn(Size size, const std::function<Colour(int, int)>& colour_at) {
  RgbImage image{size, std::vector<std::uint8_t>(3 * size.width * size.height)};
  for (int i = 0; i < size.width * size.height; ++i) {
    const Colour colour = colour_at(i % size.width, i / size.width);
    std::memcpy(image.pixels.data() + 3 * i, &colour, 3);
  }
  return image;
}

Colour mixed(Colour ink, Colour paper, double share_of_paper) {
  for (int i = 0; i < 3; ++i) ink[i] = std::lround(ink[i] + (paper[i] - ink[i]) * share_of_paper);
  return ink;
}

bool holds(const Rect& rect, int x, int y) {
  return x >= rect.x && y >= rect.y && x < rect.x + rect.width && y < rect.y + rect.height;
}

/// A page with only that part of the example on it.
RgbImage only(Rect part, Colour ink = kBlack, Colour paper = kWhite) {
  return drawn(kPage, [&](int x, int y) {
    return holds(part, x, y) ? mixed(ink, paper, example_level(x, y) / 255.0) : paper;
  });
}

/// The example, turned anticlockwise about its middle.
RgbImage tilted(double degrees, Size size, Colour paper = kWhite) {
  const double cosine = std::cos(degrees * std::numbers::pi / 180),
               sine = std::sin(degrees * std::numbers::pi / 180);
  return drawn(size, [&](int column, int row) {
    const double dx = column - (size.width - 1) / 2.0, dy = row - (size.height - 1) / 2.0;
    const double x = (kPage.width - 1) / 2.0 + dx * cosine - dy * sine,
                 y = (kPage.height - 1) / 2.0 + dx * sine + dy * cosine;
    const int left = static_cast<int>(std::floor(x)), top = static_cast<int>(std::floor(y));
    const auto along = [&](int line) {
      return example_level(left, line) * (left + 1 - x) + example_level(left + 1, line) * (x - left);
    };
    return mixed(kBlack, paper, (along(top) * (top + 1 - y) + along(top + 1) * (y - top)) / 255);
  });
}

/// With shade, grain, and salt and pepper.
RgbImage soiled(RgbImage page) {
  std::minstd_rand random(1);
  for (int i = 0; i < page.size.width * page.size.height; ++i) {
    const double light = 0.9 - 0.25 * (i % page.size.width) / page.size.width;
    const int grain = random() % 500 == 0 ? (random() % 2 == 0 ? 999 : -999)
                                          : static_cast<int>(random() % 17 + random() % 17) - 16;
    for (std::uint8_t* level = page.pixels.data() + 3 * i; level < page.pixels.data() + 3 * i + 3; ++level) {
      *level = std::clamp(static_cast<int>(*level * light) + grain, 0, 255);
    }
  }
  return page;
}

Box box_of(const Rect& rect) {
  return {{rect.x / 900.0F, rect.y / 1200.0F},
          {(rect.x + rect.width) / 900.0F, (rect.y + rect.height) / 1200.0F}};
}

UprightPage upright(RgbImage page, std::optional<int> turn = std::nullopt) {
  Tesseract tesseract("eng", {});
  return set_upright(std::move(page), turn, tesseract, {});
}

/// The example, turned anticlockwise, on a table with a strong upright grain.
RgbImage on_a_table(double degrees) {
  constexpr Size kPhoto{1700, 1700};
  const RgbImage page = tilted(degrees, kPhoto);
  const double cosine = std::cos(degrees * std::numbers::pi / 180),
               sine = std::sin(degrees * std::numbers::pi / 180);
  return drawn(kPhoto, [&](int x, int y) {
    const double dx = x - 850, dy = y - 850;
    if (std::abs(dx * cosine - dy * sine) < 450 && std::abs(dx * sine + dy * cosine) < 600)
      return mixed(kBlack, kYellowed, page.pixels[3 * (y * kPhoto.width + x)] / 255.0);
    return x % 22 < 9 && (y + 7 * (x / 22)) % 16 < 12 ? Colour{50, 30, 10} : Colour{130, 90, 40};
  });
}

double darkness(const RgbImage& page) {
  double sum = 0;
  for (std::size_t i = 0; i < page.pixels.size(); i += 3) sum += 255 - page.pixels[i];
  return sum;
}

TEST(BlankPage, MayBeYellowedShadedAndNoisy) {
  EXPECT_TRUE(straightened_scan(only({})).is_blank);
  EXPECT_TRUE(straightened_scan(soiled(only({}, kBlack, kYellowed))).is_blank);
}

TEST(BlankPage, MayHaveABorderPunchHolesAndDust) {
  const RgbImage page = drawn(kPage, [](int x, int y) {
    const bool is_border = x > 870 + y / 60 || y < 10;
    const bool is_hole = std::hypot(x - 52, y % 400 - 200) < 13;
    const bool is_dust = std::hypot(x % 170 - 90, y % 230 - 70) < 2;
    return is_border || is_hole || is_dust ? kBlack : kWhite;
  });
  EXPECT_TRUE(straightened_scan(page).is_blank);
  EXPECT_TRUE(straightened_scan(soiled(page)).is_blank);
}

TEST(BlankPage, MayShowItsOtherSideFaintly) {
  EXPECT_TRUE(straightened_scan(only({0, 0, 900, 1200}, {240, 240, 240})).is_blank);
}

TEST(BlankPage, MayBeStrewnWithSpecks) {
  constexpr Size kSize{1448, 2048};
  std::minstd_rand random(1);
  RgbImage page{kSize, std::vector<std::uint8_t>(std::size_t{3} * kSize.width * kSize.height, 255)};
  for (int speck = 0; speck < 10'000; ++speck) {
    const std::size_t x = random() % (kSize.width - 1), y = random() % (kSize.height - 1);
    for (const std::size_t row : {y, y + 1}) std::fill_n(&page.pixels[3 * (row * kSize.width + x)], 6, 100);
  }
  EXPECT_TRUE(straightened_scan(page).is_blank);
}

TEST(BlankPage, HasNotEvenOneWordInAnyColour) {
  EXPECT_FALSE(straightened_scan(soiled(only(kWord))).is_blank);
  EXPECT_FALSE(straightened_scan(only(kDigits)).is_blank);
  EXPECT_FALSE(straightened_scan(only(kWord, {200, 200, 200})).is_blank);
  EXPECT_FALSE(straightened_scan(only(kWord, kWhite, {20, 30, 60})).is_blank);
  EXPECT_FALSE(straightened_scan(only(kWord, kWhite, {210, 210, 210})).is_blank);
  EXPECT_FALSE(straightened_scan(only(kWord, {255, 255, 0})).is_blank);
  EXPECT_FALSE(straightened_scan(only(kWord, {200, 30, 30}, {30, 200, 30})).is_blank);
}

TEST(PreparedScan, LeavesAPhotoAsItIs) {
  const RgbImage photo = Image::from_file(test::data_path("../../examples/photo.jpg")).decode();
  const Scan scan = upright(photo).scan;
  EXPECT_FALSE(scan.is_blank);
  EXPECT_TRUE(scan.pixels.pixels == photo.pixels);
}

TEST(PreparedScan, TakesAnySize) {
  for (const Size size : {Size{1, 1}, {1, 300}, {16, 16}, {17, 2048}, {2048, 16}, {33, 21}}) {
    const RgbImage white = drawn(size, [](int, int) { return kWhite; });
    const RgbImage chequered =
        drawn(size, [](int x, int y) { return (x / 6 + y / 6) % 2 ? kBlack : kWhite; });
    EXPECT_TRUE(straightened_scan(white).is_blank);
    EXPECT_EQ(upright(chequered).scan.is_blank, size == (Size{1, 1})) << size.width << "x" << size.height;
    EXPECT_EQ(scan_as_it_is(chequered).pixels.size, size);
  }
}

TEST(PreparedScan, RestoresEachTurnExactlyOnManyThreads) {
  std::vector<std::future<Scan>> scans;
  for (const int turn : {0, 90, 180, 270}) {
    scans.push_back(std::async(std::launch::async, [turn] {
      return upright(tilted(turn, turn % 180 ? Size{1200, 900} : kPage)).scan;
    }));
  }
  for (int turn = 0; turn < 360; turn += 90) {
    const Scan scan = scans[turn / 90].get();
    EXPECT_EQ(scan.turn, turn);
    EXPECT_EQ(scan.skew, 0);
    EXPECT_TRUE(scan.pixels.pixels == example().pixels) << turn;
  }
}

TEST(PreparedScan, IsTurnedByItsOneLine) {
  RgbImage page = only(kFirstLine);
  std::ranges::reverse(page.pixels);
  EXPECT_EQ(upright(page).scan.turn, 180);
}

TEST(PreparedScan, TakesTheCallersTurn) {
  const Scan scan = upright(example(), 270).scan;
  EXPECT_EQ(scan.turn, 270);
  EXPECT_TRUE(scan.pixels.pixels == tilted(90, {1200, 900}).pixels);
  EXPECT_THAT([] { upright(example(), 45); }, test::fails_with("45 degrees"));
}

TEST(PreparedScan, FindsTurnAndSkewTogetherInNoise) {
  for (const auto& [turn, skew] : {std::pair{0, 0.7}, {90, -3.0}, {180, 14.0}}) {
    const Scan scan = upright(soiled(tilted(turn + skew, {1300, 1300}))).scan;
    EXPECT_EQ(scan.turn, turn);
    EXPECT_NEAR(scan.skew, skew, 0.1);
  }
}

TEST(Photo, IsCutToItsPaperWhoseWordsLeadBackToIt) {
  for (const auto& [degrees, turn] : {std::pair{25.0, 0}, {100.0, 90}}) {
    const UprightPage page = upright(on_a_table(degrees));
    ASSERT_TRUE(page.paper);
    EXPECT_EQ(page.scan.turn, turn);
    EXPECT_NEAR(page.scan.pixels.size.width, kPage.width, 25);
    EXPECT_NEAR(page.scan.pixels.size.height, kPage.height, 25);

    const Point found = page.scan.to_original(middle_of(box_of(kWord)));
    const double dx = kWord.x + kWord.width / 2.0 - 450, dy = kWord.y + kWord.height / 2.0 - 600;
    const double angle = degrees * std::numbers::pi / 180;
    EXPECT_NEAR(1700 * found.x, 850 + dx * std::cos(angle) + dy * std::sin(angle), 12);
    EXPECT_NEAR(1700 * found.y, 850 - dx * std::sin(angle) + dy * std::cos(angle), 12);
  }
}

TEST(Photo, IsNotASlideWithABrightPanelAndTextAroundIt) {
  const RgbImage slide = drawn(kPage, [](int x, int y) {
    const double level = example_level(x, y) / 255.0;
    return holds({50, 400, 800, 600}, x, y) ? mixed(kBlack, kWhite, level)
                                            : mixed(kWhite, {20, 30, 60}, level);
  });
  EXPECT_FALSE(upright(slide).paper);
}

TEST(TallPage, IsCutBetweenLines) {
  constexpr int kPitch = 37, kHeight = 9000;
  const Scan scan = scan_as_it_is(drawn({kPage.width, kHeight}, [](int x, int y) {
    return mixed(kBlack, kWhite,
                 y % kPitch < kFirstLine.height ? example_level(x, kFirstLine.y + y % kPitch) / 255.0 : 1);
  }));
  const std::vector<Box> pieces = pieces_of(scan);
  ASSERT_GE(pieces.size(), 3U);
  float top = 0;
  for (const Box& piece : pieces) {
    EXPECT_EQ(piece.top_left.y, std::exchange(top, piece.bottom_right.y));
    const RgbImage edge = crop(scan.pixels, {piece.top_left, {1, piece.top_left.y}});
    EXPECT_EQ(darkness(edge), 0);
  }
  EXPECT_EQ(top, 1);
  EXPECT_THAT(pieces_of(scan_as_it_is(example())), testing::ElementsAre(kWholePage));
}

TEST(SecondReading, ReadsLightOnDarkAndIsSilent) {
  testing::internal::CaptureStderr();
  Tesseract tesseract("eng", {});
  const std::vector<SeenWord> dark = second_reading(scan_as_it_is(only(kFirstLine)), tesseract);
  const std::vector<SeenWord> light =
      second_reading(scan_as_it_is(only(kFirstLine, kWhite, {20, 30, 60})), tesseract);
  EXPECT_THAT([] { require_languages("eng+xy_z"); }, test::fails_with("install tesseract-ocr-xy-z"));
  EXPECT_THAT([] { require_languages("../eng"); }, test::fails_with("not the name of a language"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  ASSERT_GE(dark.size(), 8U);
  EXPECT_TRUE(std::ranges::equal(dark, light, {}, &SeenWord::text, &SeenWord::text));
  EXPECT_TRUE(std::ranges::any_of(
      dark, [](const SeenWord& word) { return holds(box_of(kWord), middle_of(word.box)); }));
}

TEST(SecondReading, CanBeCancelled) {
  std::stop_source source;
  Tesseract tesseract("eng", source.get_token());
  source.request_stop();
  EXPECT_THROW(second_reading(scan_as_it_is(example()), tesseract), Cancelled);
}

TEST(PreparedScan, LeavesASlightSkewAlone) {
  const RgbImage page = tilted(0.15, kPage);
  EXPECT_TRUE(straightened_scan(page).pixels.pixels == page.pixels);
}

TEST(PreparedScan, DoesNotBlowUpAStripToStraightenIt) {
  EXPECT_EQ(straightened_scan(tilted(14, {900, 100})).pixels.size, (Size{900, 100}));
}

TEST(PreparedScan, StraightensOntoThePapersColour) {
  const Scan scan = straightened_scan(tilted(3, kPage, kYellowed));
  const RgbImage straight = tilted(0, kPage, kYellowed);
  ASSERT_EQ(scan.pixels.size, kPage);
  double error = 0;
  for (std::size_t i = 0; i < straight.pixels.size(); ++i)
    error += std::abs(scan.pixels.pixels[i] - straight.pixels[i]);
  // The two interpolations blur the strokes. Left as it is, the page would be off by far more.
  EXPECT_LT(error / straight.pixels.size(), 4);
  EXPECT_THAT(std::span(scan.pixels.pixels).first(3), testing::ElementsAreArray(kYellowed));
}

TEST(PreparedScan, KeepsTheInkInTheCornersAndThePagesShape) {
  const RgbImage page = tilted(10, {600, 800});
  const Scan scan = straightened_scan(page);
  EXPECT_NEAR(scan.skew, 10, 0.1);
  EXPECT_GT(scan.pixels.size.width, 600);
  EXPECT_NEAR(scan.pixels.size.width / 600.0, scan.pixels.size.height / 800.0, 0.002);
  // Overshoot beside strokes is cut off at white, which adds a little.
  EXPECT_THAT(darkness(scan.pixels) / darkness(page), testing::AllOf(testing::Gt(0.995), testing::Lt(1.06)));
}

TEST(UncoveredInk, IsTheLineThatNoBoxHolds) {
  const std::vector<Box> boxes = {box_of({76, 78, 590, 42}), box_of({76, 175, 750, 785})};
  for (const Scan& scan :
       {scan_as_it_is(example()), turned(straightened_scan(soiled(tilted(92, {1200, 900}))), 90)}) {
    EXPECT_THAT(scan.ink.lines, testing::AllOf(testing::Ge(25), testing::Le(60)));
    const std::vector<Box> missed = uncovered_ink(scan.ink, boxes);
    ASSERT_EQ(missed.size(), 1);
    const Box line = box_of(kFirstLine);
    EXPECT_NEAR(missed[0].top_left.x, line.top_left.x, 0.015);
    EXPECT_NEAR(missed[0].top_left.y, line.top_left.y, 0.01);
    EXPECT_NEAR(missed[0].bottom_right.x, line.bottom_right.x, 0.015);
    EXPECT_NEAR(missed[0].bottom_right.y, line.bottom_right.y, 0.01);
  }
}

TEST(UncoveredInk, IsNotRulesOrShortNumbers) {
  // The table's last three rows are left out.
  const std::vector<Box> boxes = {box_of({76, 78, 750, 680}), box_of({76, 905, 750, 50})};
  EXPECT_THAT(uncovered_ink(scan_as_it_is(soiled(example())).ink, boxes), IsEmpty());
}

TEST(CropOfAPage, IsClampedToItAndNeverEmpty) {
  const RgbImage page = drawn({10, 10}, [](int x, int y) {
    return Colour{std::uint8_t(x), std::uint8_t(y), 0};
  });
  EXPECT_THAT(crop(page, {{0.2F, 0.5F}, {0.4F, 0.6F}}).pixels, testing::ElementsAre(2, 5, 0, 3, 5, 0));
  EXPECT_EQ(crop(page, {{2, 2}, {-1, -1}}).size, page.size);
  EXPECT_THAT(crop(page, {{1, 1}, {1, 1}}).pixels, testing::ElementsAre(9, 9, 0));
  EXPECT_EQ(crop(page, {{NAN, NAN}, {NAN, NAN}}).size, (Size{1, 1}));
}

}  // namespace
}  // namespace fovea::documents::scan_test
