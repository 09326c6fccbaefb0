#pragma once

#include <span>

#include "video/ffmpeg/input.h"

namespace fovea::video {

/// The frame's size, with one side stretched until its pixels are square.
FrameSize square_size(const Input& input, const AVFrame& frame);

struct RgbPicture {
  PictureHead head;
  OwnedFrame storage;
  std::span<const std::uint8_t> rows;
};

/// Makes RGB with square pixels, as large as fits in `box`. The transfer function and the primaries stay.
RgbPicture to_rgb(const Input& input, const AVFrame& frame, FrameSize box);

}  // namespace fovea::video
