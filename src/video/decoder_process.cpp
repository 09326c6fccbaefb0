#include "video/decoder_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <future>

#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "image/canvas.h"
#include "image/colour.h"
#include "image/layout.h"

namespace fovea::video {
namespace {

constexpr ChildProgram kVideoDecoder = {
    "fovea-video", "FOVEA_VIDEO_DECODER", "the video decoder",
    "which decodes video with FFmpeg; install it beside fovea, or build fovea with Debian's libavformat-dev "
    "and libswscale-dev"};

/// The exit status of a program whose libraries are missing.
constexpr int kLoaderFailed = 127;

[[noreturn]] void fail_as_garbled() {
  throw Error("the video decoder's reply makes no sense");
}

NamedFile request_for(const Clip& clip, std::span<const int> frames) {
  NamedFile request = file_in_memory({reinterpret_cast<const char*>(&clip), sizeof clip});
  request.append({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()});
  return request;
}

int decoding_threads() {
  static const int kThreads = std::min(usable_cores(), 8);
  return kThreads;
}

std::vector<std::string> decoder_arguments(const VideoFile& video) {
  return {std::string(kProtocolVersion), std::string(video.container),
          fmt::to_string(video.limits.time.count()), fmt::to_string(video.limits.memory),
          fmt::to_string(decoding_threads())};
}

/// The nearest quarter turn, with its flip.
Orientation orientation_of(const Clip& clip) {
  using enum Orientation;
  const auto [xx, xy, yx, yy] = clip.matrix;
  if (std::llabs(xx) + std::llabs(yy) >= std::llabs(xy) + std::llabs(yx))
    return xx < 0 ? (yy < 0 ? half_turn : mirror) : (yy < 0 ? flip : upright);
  return yx < 0 ? (xy < 0 ? transverse : turn_right) : (xy < 0 ? turn_left : transpose);
}

/// A 4K frame would take one core half a second.
void tone_map_frame(std::span<const std::uint16_t> signals, Cicp encoding, RgbImage& frame) {
  const ToneMap tone_map(encoding);
  const std::size_t pixels = signals.size() / kChannels, bands = decoding_threads();
  std::vector<std::future<void>> tasks;
  for (std::size_t band = 0; band < bands; ++band) {
    tasks.push_back(std::async([&, first = pixels * band / bands, end = pixels * (band + 1) / bands] {
      for (std::size_t i = first * kChannels; i < end * kChannels; i += kChannels)
        tone_map.convert({signals[i], signals[i + 1], signals[i + 2]}, &frame.pixels[i]);
    }));
  }
  for (std::future<void>& task : tasks) task.get();
}

/// Players leave the primaries of SD television as they are, so only BT.2020 and P3 are converted.
void narrow_gamut(Cicp encoding, RgbImage& frame) {
  if (encoding.primaries != 9 && encoding.primaries != 11 && encoding.primaries != 12) return;
  const ColourTransform to_srgb = transform_to_srgb(ColourModel::rgb, {.cicp = encoding});
  std::vector<std::uint8_t> row(row_bytes(frame.size.width));
  for (int y = 0; y < frame.size.height; ++y) {
    to_srgb(pixel_at(frame, 0, y), frame.size.width, row.data());
    std::ranges::copy(row, pixel_at(frame, 0, y));
  }
}

RgbImage letterboxed(RgbImage frame, Size size) {
  if (frame.size == size) return frame;
  RgbImage black{size, std::vector<std::uint8_t>(image_bytes(size))};
  paste(black, frame, (size.width - frame.size.width) / 2, (size.height - frame.size.height) / 2);
  return black;
}

}  // namespace

Clip describe_clip(const VideoFile& video, const std::stop_token& stop) {
  throw_if_stopped(stop);
  DecoderProcess process(video, file_in_memory(""));
  ReplyReader reply = process.start_reply(stop);
  Clip clip;
  process.read(reply, &clip, sizeof clip);
  const bool has_size = clip.size.width > 0 && clip.size.height > 0 && excess_size(clip.size).empty();
  const bool has_length = clip.frames > 0 && std::isfinite(clip.fps) && clip.fps > 0 &&
                          excess_length(clip.frames, clip.fps).empty();
  if (!has_size || !has_length || clip.codec.back() != '\0') fail_as_garbled();
  return clip;
}

Size shown_size(const Clip& clip) {
  return upright_size({clip.size.width, clip.size.height}, orientation_of(clip));
}

DecoderProcess::DecoderProcess(const VideoFile& video, const Clip& clip, std::span<const int> frames)
    : DecoderProcess(video, request_for(clip, frames)) {
  clip_ = clip;
  // A frame passes in fewer turns. The system may refuse, which does no harm.
  fcntl(replies_.get(), F_SETPIPE_SZ, 1 << 20);
}

DecoderProcess::DecoderProcess(const VideoFile& video, const NamedFile& request,
                               std::pair<FileDescriptor, FileDescriptor> pipe)
    : limits_(video.limits),
      replies_(std::move(pipe.first)),
      process_(kVideoDecoder, decoder_arguments(video),
               {{kRequestFile, request.descriptor.get()},
                {kVideoFile, video.file.descriptor.get()},
                {kReplyPipe, pipe.second.get()}}) {}

RgbImage DecoderProcess::next_frame(const std::stop_token& stop) {
  ReplyReader reply = start_reply(stop);
  PictureHead head;
  read(reply, &head, sizeof head);
  const Size size{head.size.width, head.size.height};
  if (size.width < 1 || size.height < 1 || size.width > clip_.size.width || size.height > clip_.size.height)
    fail_as_garbled();
  work_ = head.work;

  RgbImage frame = white_image(size);
  if (const Cicp encoding{head.primaries, head.transfer}; encoding.is_hdr()) {
    std::vector<std::uint16_t> signals(frame.pixels.size());
    read(reply, signals.data(), std::span(signals).size_bytes());
    tone_map_frame(signals, encoding, frame);
  } else {
    read(reply, frame.pixels.data(), frame.pixels.size());
    narrow_gamut(encoding, frame);
  }
  return reorient(letterboxed(std::move(frame), {clip_.size.width, clip_.size.height}),
                  orientation_of(clip_));
}

ReplyReader DecoderProcess::start_reply(const std::stop_token& stop) {
  ReplyReader reply(kVideoDecoder, replies_, limits_.time, stop);
  ErrorLength length = 0;
  read(reply, &length, sizeof length);
  if (length == 0) return reply;
  if (length > kLongestError) fail_as_garbled();
  std::string message(length, '\0');
  read(reply, message.data(), message.size());
  throw Error(printable(message));
}

void DecoderProcess::read(ReplyReader& reply, void* data, std::size_t bytes) {
  for (std::span rest(static_cast<std::uint8_t*>(data), bytes); !rest.empty();) {
    const std::size_t count = reply.read_some(rest);
    rest = rest.subspan(count);
    if (count > 0) continue;
    const int status = process_.end();
    if (WIFEXITED(status) && WEXITSTATUS(status) == kLoaderFailed)
      fail("video needs FFmpeg's libraries, which cannot be loaded; on Debian, install the package ffmpeg");
    fail_as_dead(kVideoDecoder, status, limits_);
  }
}

}  // namespace fovea::video
