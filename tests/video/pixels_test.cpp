// Colours, orientation and size.

#include <array>
#include <cmath>

#include "video/clips.h"

namespace fovea::test {
namespace {

using testing::ElementsAre;

using VideoPixels = ClipTest;

std::string pixel_bytes(const std::vector<RgbImage>& pictures) {
  std::string all;
  for (const RgbImage& picture : pictures) all.append(picture.pixels.begin(), picture.pixels.end());
  return all;
}

auto is_colour(double red, double green, double blue, double tolerance) {
  using testing::DoubleNear;
  return ElementsAre(DoubleNear(red, tolerance), DoubleNear(green, tolerance), DoubleNear(blue, tolerance));
}

std::vector<double> colour_at(const RgbImage& picture, int x, int y) {
  return {pixel(picture, x, y), pixel(picture, x, y) + 3};
}

/// The input of an ffmpeg command: one picture whose samples all have these values.
std::string flat(const std::string& format, int y, int cb, int cr) {
  return fmt::format("-f lavfi -i nullsrc=s=64x64,format={},geq={}:{}:{} -frames:v 1", format, y, cb, cr);
}

double srgb_level(double light) {
  return 255 * (1.055 * std::pow(light, 1 / 2.4) - 0.055);
}

/// `matrix` is a, b, c and d of the track's header.
std::string with_matrix(std::string mp4, const std::array<int, 4>& matrix) {
  const std::size_t start = mp4.rfind("tkhd") + 44;
  for (std::size_t i = 0; i < 4; ++i) {
    const char sign = matrix[i] < 0 ? '\xFF' : '\0';
    mp4.replace(start + 4 * (i + i / 2), 4, {sign, static_cast<char>(matrix[i]), '\0', '\0'});
  }
  return mp4;
}

TEST_F(VideoPixels, EqualFfmpegsWithPyAvsSettings) {
  const std::vector<std::pair<std::string, std::string>> files = {{"plain.mp4", ""},
                                                                  {"709.mp4", "-colorspace bt709"},
                                                                  {"444.mp4", "-pix_fmt yuv444p"},
                                                                  {"10.mp4", "-pix_fmt yuv420p10le"}};
  std::string outputs;
  for (const auto& [name, options] : files) outputs += fmt::format(" {} {} {}", kH264, options, name);
  make("-f lavfi -i testsrc2=s=322x242:d=1" + outputs, "");
  for (const auto& [name, options] : files) {
    make("-i " + name +
             " -vf \"select='not(mod(n,11))',scale=flags=bilinear:in_h_chr_pos=0\" -vsync 0 -pix_fmt rgb24",
         "a.rgb");
    EXPECT_TRUE(pixel_bytes(decoded(open(name), {0, 11, 22})) == bytes("a.rgb")) << name;
  }
}

TEST_F(VideoPixels, FollowTheMatrixAndTheRange) {
  struct Tags {
    std::string options;
    double red_weight, blue_weight;
    bool is_full;
  };
  for (const Tags& tags : {Tags{"", 0.299, 0.114, false},
                           {"-colorspace bt709", 0.2126, 0.0722, false},
                           {"-colorspace bt709 -color_range pc", 0.2126, 0.0722, true}}) {
    const double y = tags.is_full ? 90 : (90 - 16) * 255.0 / 219;
    const double chroma_scale = tags.is_full ? 1 : 255.0 / 224;
    const double red = y + 2 * (1 - tags.red_weight) * (200 - 128) * chroma_scale;
    const double blue = y + 2 * (1 - tags.blue_weight) * (150 - 128) * chroma_scale;
    const double green =
        (y - tags.red_weight * red - tags.blue_weight * blue) / (1 - tags.red_weight - tags.blue_weight);
    const Video video =
        Video::from_file(make(flat("yuv420p", 90, 150, 200) + " -c:v ffv1 " + tags.options, "a.mkv"));
    EXPECT_THAT(colour_at(decoded(video, {0})[0], 30, 30), is_colour(red, green, blue, 2.5)) << tags.options;
  }
}

TEST_F(VideoPixels, HdrAndWideGamutsBecomeSrgb) {
  // By BT.2100, these signals are a grey of 50 nits on a display of 1,000. White is 203 nits.
  const double grey = srgb_level(50.0 / 203);
  for (const auto& [transfer, signal] : {std::pair{"smpte2084", 0.4403}, {"arib-std-b67", 0.4971}}) {
    const Video video = Video::from_file(
        make(flat("yuv420p10le", std::lround(64 + 876 * signal), 512, 512) + " " + kHevc +
                 ":lossless=1 -color_primaries bt2020 -colorspace bt2020nc -color_trc " + transfer,
             "a.mov"));
    EXPECT_THAT(decoded(video, {0})[0].pixels,
                testing::Each(testing::AllOf(testing::Ge(grey - 2), testing::Le(grey + 2))))
        << transfer;
  }

  // By the matrix of CSS Color 4, Display P3's (200, 100, 50) is this in sRGB.
  const Video p3 =
      Video::from_file(make("-f lavfi -i color=0xC86432:s=64x64,format=rgb24 -frames:v 1 -c:v libx264rgb -qp "
                            "0 -color_primaries smpte432",
                            "a.mp4"));
  EXPECT_THAT(colour_at(decoded(p3, {0})[0], 30, 30), is_colour(215, 93, 31, 2));
}

TEST_F(VideoPixels, AreTurnedAndFlippedAsFfmpegDoes) {
  make("-f lavfi -i testsrc2=s=96x64 -frames:v 1 -c:v libx264rgb -qp 0", "a.mp4");
  constexpr std::array<std::array<int, 4>, 7> kMatrices = {{{0, 1, -1, 0},
                                                            {0, -1, 1, 0},
                                                            {0, 1, 1, 0},
                                                            {0, -1, -1, 0},
                                                            {-1, 0, 0, -1},
                                                            {-1, 0, 0, 1},
                                                            {1, 0, 0, -1}}};
  std::string inputs, outputs;
  for (std::size_t i = 0; i < kMatrices.size(); ++i) {
    folder_.write(fmt::format("{}.mp4", i), with_matrix(bytes("a.mp4"), kMatrices[i]));
    inputs += fmt::format(" -i {}.mp4", i);
    outputs += fmt::format(" -map {0} -pix_fmt rgb24 {0}.rgb", i);
  }
  make(inputs + outputs, "");
  for (std::size_t i = 0; i < kMatrices.size(); ++i) {
    const Video video = open(fmt::format("{}.mp4", i));
    EXPECT_EQ(video.info().size, (i < 4 ? Size{64, 96} : Size{96, 64})) << i;
    EXPECT_TRUE(pixel_bytes(decoded(video, {0})) == bytes(fmt::format("{}.rgb", i))) << i;
  }
}

TEST_F(VideoPixels, BecomeSquare) {
  make(numbered(9) + " -vf setsar=4/3 " + kH264 + " wide.ts -vf setsar=1/2 " + kH264, "tall.mp4");
  EXPECT_EQ(open("wide.ts").info().size, (Size{128, 64}));
  EXPECT_THAT(numbers_on(open("wide.ts"), {7}), ElementsAre(7));
  const Video turned = Video::from_bytes(with_matrix(bytes("tall.mp4"), {0, 1, -1, 0}));
  EXPECT_EQ(decoded(turned, {0})[0].size, (Size{128, 96}));
}

TEST_F(VideoPixels, FillOddSizesToTheLastRowAndColumn) {
  for (const Size size : {Size{33, 18}, {34, 17}, {1, 1}}) {
    const Video video = Video::from_file(make(
        fmt::format("-f lavfi -i color=0x3070B0,scale={}:{},setsar=1 -frames:v 1 -c:v ffv1 -pix_fmt yuv420p",
                    size.width, size.height),
        "a.mkv"));
    ASSERT_EQ(video.info().size, size);
    EXPECT_THAT(colour_at(decoded(video, {0})[0], size.width - 1, size.height - 1),
                is_colour(0x30, 0x70, 0xB0, 4));
  }
}

TEST_F(VideoPixels, FitOneSizeThoughTheStreamChanges) {
  make(numbered(75) + " -vf trim=end_frame=25,scale=48:32 " + kVp8 + " 1.webm" +
           " -vf trim=start_frame=25:end_frame=50,setpts=PTS-STARTPTS,scale=96:32,setsar=1 " + kVp8 +
           " 2.webm" + " -vf trim=start_frame=50,setpts=PTS-STARTPTS " + kVp8,
       "3.webm");
  folder_.write("list", "file 1.webm\nfile 2.webm\nfile 3.webm\n");
  const Video video = Video::from_file(make("-f concat -i list -c copy", "a.webm"));
  ASSERT_EQ(video.info().size, (Size{96, 64}));
  const std::vector<RgbImage> pictures = decoded(video, {5, 35, 71});
  EXPECT_THAT((std::array{number_on(pictures[0]), number_on(pictures[1]), number_on(pictures[2])}),
              ElementsAre(5, 35, 71));
  // The first bar is white in each, and the wide picture has black above it.
  EXPECT_THAT(colour_at(pictures[0], 3, 5), is_colour(255, 255, 255, 30));
  EXPECT_THAT(colour_at(pictures[1], 3, 5), is_colour(0, 0, 0, 0));
}

}  // namespace
}  // namespace fovea::test
