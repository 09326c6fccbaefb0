#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libswscale/swscale.h>
}

#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <stdexcept>
#include <string>

#include "video/protocol.h"

// FFmpeg's objects, errors and log. In this folder, a Demuxer reads packets and a Decoder makes pictures of
// them. `describe` uses both to find the Clip, and a Player to reach the wanted frames with little decoding.

namespace fovea::video {

template <auto kFree>
struct FreeAndClear {
  void operator()(auto* object) const { kFree(&object); }
};

/// FFmpeg frees its objects through the address of their pointer.
template <typename Object, auto kFree>
using AvOwned = std::unique_ptr<Object, FreeAndClear<kFree>>;
using OwnedPacket = AvOwned<AVPacket, av_packet_free>;
using OwnedFrame = AvOwned<AVFrame, av_frame_free>;

template <typename Object>
Object* allocated(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

/// What is wrong with the file, for the user.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Adds the last error that FFmpeg logged.
[[noreturn]] void refuse_as_damaged();
[[noreturn]] void refuse_as_cut_off();

/// Takes what excess_size or excess_length returns.
void refuse_excess(const std::string& excess);

/// Whether an FFmpeg call's result is an error. Running out of memory is not the file's, and throws.
bool has_failed(int result);

/// Decoders refuse more pixels before they allocate them. It leaves room for their padding.
inline constexpr std::int64_t kMaxAllocatedPixels = kMaxFramePixels + 128 * kMaxFrameSide;

/// What FFmpeg tells only its log.
struct Complaints {
  std::string last_error;
  int demuxer_errors = 0;
  bool has_met_reference = false;  ///< to another file or a URL
  bool has_met_large_frame = false;
};

/// From now on, FFmpeg prints nothing, and a decoder that runs out of memory ends the process.
void listen_to_ffmpeg();
Complaints complaints();
void forget_complaints();

/// Empty if the stream has none of that type.
std::span<const std::uint8_t> side_data(const AVStream& stream, AVPacketSideDataType type);

}  // namespace fovea::video
