#pragma once

#include "engine/tiny.h"

namespace fovea::test {

/// No two frames of it are alike, up to 256.
inline Video moving_clip(int frames, double fps, int seed = 0, Size size = {90, 60}) {
  std::vector<Image> pictures;
  for (int i = 0; i < frames; ++i) pictures.push_back(picture(seed + i, size));
  return Video::from_frames(std::move(pictures), fps, "clip");
}

inline Video still_clip(int frames, double fps, Size size = {90, 60}) {
  return Video::from_frames(std::vector(frames, picture(0, size)), fps, "clip");
}

/// Every family that reads video.
inline auto video_kinds() {
  return kinds_in({"video_releases"});
}

}  // namespace fovea::test
