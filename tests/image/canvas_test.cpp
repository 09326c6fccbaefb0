#include "image/canvas.h"

#include "image/pictures.h"

namespace fovea::test {
namespace {

RgbImage greys(Size size, std::initializer_list<std::uint8_t> levels) {
  RgbImage image{size, {}};
  for (const std::uint8_t level : levels) image.pixels.insert(image.pixels.end(), 3, level);
  return image;
}

TEST(Canvas, CropsAnArea) {
  const RgbImage part = crop(greys({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}), {2, 1, 1, 2});
  EXPECT_EQ(part.size, (Size{1, 2}));
  EXPECT_EQ(part.pixels, greys({1, 2}, {6, 9}).pixels);
}

TEST(Canvas, PastesOntoWhite) {
  RgbImage canvas = white_image({3, 2});
  paste(canvas, greys({2, 1}, {1, 2}), 1, 1);
  EXPECT_EQ(canvas.pixels, greys({3, 2}, {255, 255, 255, 255, 1, 2}).pixels);
}

TEST(Canvas, RefusesAreasThatDoNotFit) {
  RgbImage canvas = white_image({3, 2});
  EXPECT_THAT([&] { crop(canvas, {2, 0, 2, 1}); }, fails_with("does not fit"));
  EXPECT_THAT([&] { crop(canvas, {0, -1, 1, 1}); }, fails_with("does not fit"));
  EXPECT_THAT([&] { paste(canvas, white_image({1, 2}), 0, 1); }, fails_with("does not fit"));
}

TEST(Canvas, Transposes) {
  const RgbImage turned = reorient(greys({3, 2}, {1, 2, 3, 4, 5, 6}), Orientation::transpose);
  EXPECT_EQ(turned.size, (Size{2, 3}));
  EXPECT_EQ(turned.pixels, greys({2, 3}, {1, 4, 2, 5, 3, 6}).pixels);
}

}  // namespace
}  // namespace fovea::test
