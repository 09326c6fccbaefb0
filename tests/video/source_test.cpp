// Where a clip comes from, and how it is known again.

#include <cmath>

#include "base/hash.h"
#include "base/named_file.h"
#include "video/clips.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;

using VideoSource = ClipTest;

Image flat_picture(std::uint8_t level, Size size = {2, 2}) {
  return Image::from_pixels(
      {size, std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height, level)});
}

Video in_two_pieces(std::string_view contents) {
  return Video::from_pieces([&](const TakeBytes& take) {
    take(contents.substr(0, 100));
    take(contents.substr(100));
  });
}

TEST_F(VideoSource, MayBeAFileADescriptorBytesOrPieces) {
  const std::filesystem::path file = make(numbered(30) + " " + kH264, "a.mp4");
  const std::string contents = bytes("a.mp4");
  const std::vector<Video> videos = {Video::from_file(file),
                                     Video::from_descriptor(open_regular_file(file).descriptor.get()),
                                     Video::from_bytes(contents), in_two_pieces(contents)};
  std::filesystem::remove(file);
  for (const Video& video : videos) {
    EXPECT_THAT(numbers_on(video, {27}), ElementsAre(27));
    EXPECT_EQ(video.digest(), Hasher().add(contents).finish());
  }
  EXPECT_EQ(videos[0].cache_key(), videos[1].cache_key());
  EXPECT_EQ(videos[2].cache_key(), videos[3].with_budget({.fps = 2}).cache_key());
  EXPECT_NE(videos[2].cache_key(), Video::from_bytes(contents + "x").cache_key());
}

TEST_F(VideoSource, NoticesThatAFileHasChanged) {
  const std::filesystem::path file = make(numbered(5) + " " + kH264, "a.mp4");
  // A box of 100 MiB that takes no room on the disk.
  const std::size_t size = std::filesystem::file_size(file) + (100 << 20);
  std::ofstream(file, std::ios::app) << std::string("\x06\x40\0\0free", 8);
  std::filesystem::resize_file(file, size);
  const Video before = Video::from_file(file);
  const std::string digest = before.digest();
  std::filesystem::rename(file, path("b.mp4"));
  EXPECT_EQ(open("b.mp4").digest(), digest);

  std::fstream(path("b.mp4"), std::ios::in | std::ios::out).seekp((1 << 20) + 9).put('x');
  const Video after = open("b.mp4");
  EXPECT_NE(after.digest(), digest);
  EXPECT_NE(after.cache_key(), before.cache_key());
  EXPECT_THAT([&] { decoded(before, {0}); }, fails_with("a.mp4: the file changed"));
}

TEST_F(VideoSource, MayBePictures) {
  const std::vector<Image> pictures = {flat_picture(10), flat_picture(20), flat_picture(30)};
  const Video video = Video::from_frames(pictures, 2);
  EXPECT_EQ(video.info().format, "frames");
  EXPECT_EQ(video.info().seconds(), 1.5);
  std::vector<int> levels;
  for (const RgbImage& frame : decoded(video, {0, 2, 2})) levels.push_back(frame.pixels[0]);
  EXPECT_THAT(levels, ElementsAre(10, 30, 30));

  EXPECT_EQ(video.cache_key(), Video::from_frames(pictures, 2, "other").cache_key());
  EXPECT_NE(video.cache_key(), Video::from_frames(pictures, 3).cache_key());
  EXPECT_NE(video.cache_key(), Video::from_frames({pictures[0], pictures[2], pictures[1]}, 2).cache_key());

  EXPECT_THAT([&] { decoded(video, {3}); }, fails_with("video: there is no frame 3"));
  EXPECT_THAT([&] { decoded(video, {-1, 0}); }, fails_with("there is no frame -1"));
  EXPECT_THAT([&] { decoded(video, {1, 0}); }, fails_with("in their order"));
  EXPECT_THAT([] { Video::from_frames({}, 1); }, fails_with("has no pictures"));
  for (const double fps : {0.0, -1.0, std::nan("")})
    EXPECT_THAT([&] { Video::from_frames(pictures, fps); }, fails_with("frame rate"));
  EXPECT_THAT([&] { Video::from_frames(pictures, 1e-9); }, fails_with("too long"));
  EXPECT_THAT([] { Video::from_frames({flat_picture(0, {20'000, 1})}, 1); }, fails_with("too large"));
  EXPECT_THAT(
      [] {
        Video::from_frames({flat_picture(0), flat_picture(0, {3, 2})}, 1);
      },
      fails_with("frame 1 is 3x2, but frame 0 is 2x2"));
}

}  // namespace
}  // namespace fovea::test
