#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// fovea-video (ffmpeg/) decodes with FFmpeg. It is a program of its own because FFmpeg is optional, is often
// under the GPL, and must not take fovea down with it. The rest of this folder starts it, and makes its
// pictures upright sRGB.
//
//   fovea-video VERSION DEMUXER SECONDS BYTES THREADS
//
// If its standard input is empty, it replies with the Clip. Otherwise that holds the Clip and then frame
// numbers as int32, and it replies with a picture for each. A reply may take SECONDS, and the process BYTES
// of address space.

namespace fovea::video {

inline constexpr std::string_view kProtocolVersion = "--protocol=1";

inline constexpr int kRequestFile = 0;
inline constexpr int kVideoFile = 3;
inline constexpr int kReplyPipe = 4;

inline constexpr int kMaxHours = 24;
inline constexpr int kMaxFrames = 5'000'000;
inline constexpr int kMaxFrameSide = 16'384;
inline constexpr int kMaxFramePixels = 36'000'000;  ///< 8K is at most 8192 x 4352

struct FrameSize {
  std::int32_t width = 0;
  std::int32_t height = 0;

  std::int64_t area() const { return std::int64_t{width} * height; }
  bool operator==(const FrameSize&) const = default;
};

/// The message for frames that are beyond the limits; otherwise empty.
inline std::string excess_size(FrameSize size) {
  if (std::max(size.width, size.height) <= kMaxFrameSide && size.area() <= kMaxFramePixels) return "";
  return fmt::format("the video's frames are too large: {}x{} is beyond {} megapixels or {} pixels a side",
                     size.width, size.height, kMaxFramePixels / 1'000'000, kMaxFrameSide);
}

/// The same for a clip's length.
inline std::string excess_length(double frames, double fps) {
  if (const double hours = frames / fps / 3600; !(hours <= kMaxHours))
    return fmt::format("the video is too long: {:.4g} hours, and the limit is {}", hours, kMaxHours);
  if (frames <= kMaxFrames) return "";
  return fmt::format("the video has too many frames: {:.0f}, and the limit is {}", frames, kMaxFrames);
}

/// Times are in seconds, on the file's own clock.
struct Clip {
  double start = 0;  ///< of the first picture
  double delay = 0;  ///< from a packet's decoding to its display, where the file stores only the former
  double fps = 0;
  std::int64_t frames = 0;
  FrameSize size;  ///< with square pixels, but not yet upright
  /// A player shows the pixel (x, y) at (m[0] x + m[2] y, m[1] x + m[3] y), up to a scale and a shift.
  std::array<std::int32_t, 4> matrix = {1, 0, 0, 1};
  std::array<char, 32> codec{};
};

/// What the process has done so far.
struct DecoderWork {
  std::int64_t pictures = 0;
  std::int64_t bytes_read = 0;
};

/// Rows of RGB follow, without padding.
struct PictureHead {
  FrameSize size;              ///< it fits within the Clip's
  std::int32_t primaries = 0;  ///< this and the next are code points of ITU-T H.273
  std::int32_t transfer = 0;   ///< samples have 16 bits for PQ and HLG, and otherwise 8
  DecoderWork work;
};

/// Starts each reply. Unless it is 0, a message of so many bytes takes the reply's place.
using ErrorLength = std::uint32_t;
inline constexpr ErrorLength kLongestError = 1024;

}  // namespace fovea::video
