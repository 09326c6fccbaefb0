#include "video/ffmpeg/converter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/owned.h"

namespace fovea::video {
namespace {

using Scaler = Owned<SwsContext, sws_freeContext>;

int scaled(int side, double factor) {
  return std::max(1, static_cast<int>(std::lround(side * factor)));
}

FrameSize fitted(FrameSize size, FrameSize box) {
  const double factor = std::min(1.0 * box.width / size.width, 1.0 * box.height / size.height);
  return {std::min(scaled(size.width, factor), box.width), std::min(scaled(size.height, factor), box.height)};
}

bool is_hdr(const AVFrame& frame) {
  return frame.color_trc == AVCOL_TRC_SMPTE2084 || frame.color_trc == AVCOL_TRC_ARIB_STD_B67;
}

/// Plain bilinear is what PyAV asks for. Its fast path may leave out the last of an odd number of columns.
int scaler_flags(const AVFrame& from, const AVFrame& to) {
  const bool is_resized = from.width != to.width || from.height != to.height;
  const int careful = static_cast<int>(SWS_ACCURATE_RND) | static_cast<int>(SWS_FULL_CHR_H_INT);
  return static_cast<int>(is_resized ? SWS_BICUBIC : SWS_BILINEAR) |
         (is_resized || from.width % 2 != 0 ? careful : 0);
}

Scaler scaler_for(const AVFrame& from, const AVFrame& to) {
  Scaler scaler(allocated(sws_alloc_context()));
  for (const auto& [name, value] : {std::pair{"srcw", from.width},
                                    {"srch", from.height},
                                    {"src_format", from.format},
                                    {"dstw", to.width},
                                    {"dsth", to.height},
                                    {"dst_format", to.format},
                                    {"sws_flags", scaler_flags(from, to)}}) {
    av_opt_set_int(scaler.get(), name, value, 0);
  }
  // Most video has its chroma samples in line with the left luma sample, but the scaler assumes the middle.
  if (from.chroma_location == AVCHROMA_LOC_LEFT || from.chroma_location == AVCHROMA_LOC_TOPLEFT)
    av_opt_set_int(scaler.get(), "src_h_chr_pos", 0, 0);
  if (has_failed(sws_init_context(scaler.get(), nullptr, nullptr)))
    throw Refusal("FFmpeg cannot convert the video's pixels to RGB");

  // Without tags it is BT.601 in the range that the pixel format implies, as in PyAV. HDR is BT.2020.
  int *from_matrix = nullptr, *to_matrix = nullptr;
  int from_range = 0, to_range = 0, brightness = 0, contrast = 0, saturation = 0;
  sws_getColorspaceDetails(scaler.get(), &from_matrix, &from_range, &to_matrix, &to_range, &brightness,
                           &contrast, &saturation);
  const int matrix =
      from.colorspace == AVCOL_SPC_UNSPECIFIED && is_hdr(from) ? AVCOL_SPC_BT2020_NCL : from.colorspace;
  sws_setColorspaceDetails(scaler.get(), sws_getCoefficients(matrix),
                           from.color_range == AVCOL_RANGE_JPEG ? 1 : from_range,
                           sws_getCoefficients(SWS_CS_DEFAULT), to_range, brightness, contrast, saturation);
  return scaler;
}

}  // namespace

FrameSize square_size(const Input& input, const AVFrame& frame) {
  const double aspect =
      av_q2d(av_guess_sample_aspect_ratio(&input.format(), &input.stream(), const_cast<AVFrame*>(&frame)));
  const double stretch = std::max(aspect, 1 / aspect);
  // Less comes from rounding a size, and more is a mistake in the file.
  if (!(stretch > 1.005 && stretch < 5)) return {frame.width, frame.height};
  return {scaled(frame.width, aspect > 1 ? stretch : 1), scaled(frame.height, aspect > 1 ? 1 : stretch)};
}

RgbPicture to_rgb(const Input& input, const AVFrame& frame, FrameSize box) {
  const FrameSize size = fitted(square_size(input, frame), box);
  OwnedFrame rgb(allocated(av_frame_alloc()));
  rgb->width = size.width;
  rgb->height = size.height;
  rgb->format = is_hdr(frame) ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
  if (av_frame_get_buffer(rgb.get(), 64) < 0) throw std::bad_alloc();
  if (has_failed(sws_scale(scaler_for(frame, *rgb).get(), frame.data, frame.linesize, 0, frame.height,
                           rgb->data, rgb->linesize)))
    refuse_as_damaged();

  // The scaler needs padded rows.
  const std::size_t row_bytes = std::size_t{is_hdr(frame) ? 6U : 3U} * size.width;
  for (std::size_t y = 1; std::cmp_less(y, size.height); ++y)
    std::memmove(rgb->data[0] + y * row_bytes, rgb->data[0] + y * rgb->linesize[0], row_bytes);
  const std::span rows(rgb->data[0], row_bytes * size.height);
  const int primaries = frame.color_primaries == AVCOL_PRI_UNSPECIFIED && is_hdr(frame)
                            ? AVCOL_PRI_BT2020
                            : frame.color_primaries;
  return {{size, primaries, frame.color_trc}, std::move(rgb), rows};
}

}  // namespace fovea::video
