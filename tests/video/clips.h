#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "fovea/types/video.h"
#include "support/helpers.h"

// The ffmpeg program makes the clips. Most have pictures that show their own number, as a row of bars.

namespace fovea::test {

inline constexpr int kBars = 12;

/// The input of an ffmpeg command. `filters` follow the drawing.
inline std::string numbered(int count, const std::string& rate = "25", const std::string& filters = "null") {
  return fmt::format(
      "-f lavfi -i \"nullsrc=s={}x2:r={},trim=end_frame={},format=gray,geq='if(bitand(N,pow(2,X)),255,0)',"
      "scale=96:64:flags=neighbor,setsar=1,format=yuv420p,{}\"",
      kBars, rate, count, filters);
}

/// Three B-frames in a row, and a key frame every second.
inline const std::string kH264 = "-c:v libx264 -preset veryfast -bf 3 -b_strategy 0 -g 25 -sc_threshold 0";
inline const std::string kHevc =
    "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=25:min-keyint=25";
inline const std::string kVp8 = "-c:v libvpx -deadline realtime -cpu-used -8 -threads 1 -g 25";

inline const std::uint8_t* pixel(const RgbImage& image, int x, int y) {
  return &image.pixels.at(std::size_t{3} * (y * image.size.width + x));
}

/// -1 if a bar is neither black nor white.
inline int number_on(const RgbImage& picture) {
  int number = 0;
  for (int bar = 0; bar < kBars; ++bar) {
    const int level =
        pixel(picture, (2 * bar + 1) * picture.size.width / (2 * kBars), picture.size.height / 2)[1];
    if (level > 64 && level < 192) return -1;
    number |= (level > 128 ? 1 : 0) << bar;
  }
  return number;
}

inline std::vector<RgbImage> decoded(const Video& video, const std::vector<int>& frames) {
  std::vector<RgbImage> pictures;
  video.decode(frames, [&](RgbImage picture) { pictures.push_back(std::move(picture)); });
  EXPECT_EQ(pictures.size(), frames.size());
  for (const RgbImage& picture : pictures) EXPECT_EQ(picture.size, video.info().size);
  return pictures;
}

inline std::vector<int> numbers_on(const Video& video, const std::vector<int>& frames) {
  std::vector<int> numbers;
  for (const RgbImage& picture : decoded(video, frames)) numbers.push_back(number_on(picture));
  return numbers;
}

inline std::vector<int> counted(int count, int first = 0) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

class ClipTest : public testing::Test {
 protected:
  /// Runs ffmpeg in the folder. Its last output is `name`.
  std::filesystem::path make(const std::string& arguments, const std::string& name) const {
    const std::string command =
        fmt::format("cd '{}' && ffmpeg -nostdin -v error -y {} {}", folder_.path().string(), arguments, name);
    if (std::system(command.c_str()) != 0) throw std::runtime_error("this failed: " + command);
    return path(name);
  }

  std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }
  std::string bytes(const std::string& name) const { return read_file(path(name)); }
  Video open(const std::string& name) const { return Video::from_file(path(name)); }

  TemporaryFolder folder_;
};

}  // namespace fovea::test
