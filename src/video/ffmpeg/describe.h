#pragma once

#include "video/ffmpeg/input.h"

namespace fovea::video {

/// Headers often lack the length and the rate, or have them wrong, so it also reads the first packets and the
/// last. It refuses a file that is cut off or beyond the limits.
Clip describe(InputFile& file);

/// How much later than a frame's time a picture may come and still be that frame's, since containers round.
inline double timing_slack(double fps) {
  return std::min(0.5 / fps, 0.01);
}

}  // namespace fovea::video
