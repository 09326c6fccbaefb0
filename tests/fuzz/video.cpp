// An input is the start of a file that may be a video. Or it is the word "reply", what fovea-video says of a
// clip, and what it says of two frames; a script takes that program's place, and repeats its file.

#include "fovea/types/video.h"

#include <array>
#include <cstdlib>

#include "fuzz/target.h"
#include "video/container.h"
#include "video/decoder_process.h"

namespace fovea::fuzz {
namespace {

constexpr std::string_view kReplyMark = "reply";
constexpr std::size_t kClipReplyBytes = sizeof(video::ErrorLength) + sizeof(video::Clip);
/// A few bytes can rightly ask for 8K.
constexpr std::int64_t kMostFramePixels = 1 << 18;

struct EchoingDecoder {
  EchoingDecoder() {
    static const std::filesystem::path kScript =
        scratch_file("decoder", "#!/bin/sh\nexec cat /dev/fd/3 >&4\n");
    permissions(kScript, std::filesystem::perms::owner_all);
    setenv("FOVEA_VIDEO_DECODER", kScript.c_str(), 1);
  }
  EchoingDecoder(const EchoingDecoder&) = delete;
  ~EchoingDecoder() { unsetenv("FOVEA_VIDEO_DECODER"); }
};

void read_decoder_replies(std::string_view replies) {
  const EchoingDecoder decoder;
  const video::Clip clip = video::describe_clip({file_in_memory(replies), "mp4"}, {});
  if (clip.size.area() > kMostFramePixels) return;
  constexpr std::array kFrames = {0, 0};
  video::DecoderProcess process({file_in_memory(replies.substr(kClipReplyBytes)), "mp4"}, clip, kFrames);
  for (std::size_t i = 0; i < kFrames.size(); ++i) {
    const RgbImage frame = process.next_frame({});
    require(frame.size == video::shown_size(clip) && std::ssize(frame.pixels) == 3 * clip.size.area(),
            "a frame has the clip's size");
  }
}

void run_video(std::string_view input) {
  if (input.starts_with(kReplyMark)) return read_decoder_replies(input.substr(kReplyMark.size()));
  const bool is_video = Video::is_video(input);
  require(is_video == (video::recognise_container(input) != "gif"), "only a GIF opens without being a video");
}

std::string reply_of(const auto& head, std::size_t pixel_bytes = 0) {
  return std::string(sizeof(video::ErrorLength), '\0')
      .append(reinterpret_cast<const char*>(&head), sizeof(head))
      .append(pixel_bytes, 'a');
}

Strings video_seeds() {
  using namespace std::string_literals;
  Strings seeds = {
      "\0\0\0\x14"s
      "ftypisom",
      "\x1A\x45\xDF\xA3",
      "RIFF1234AVI ",
      "OggS\x80theora",
      "GIF89a",
      ""};
  for (int packet = 0; packet < 4; ++packet) seeds.back().append("G").append(187, '\xFF');
  const video::Clip clip = {
      .fps = 25, .frames = 9, .size = {3, 2}, .matrix = {0, 1, -1, 0}, .codec = {"h264"}};
  const std::string start = std::string(kReplyMark) + reply_of(clip);
  seeds.push_back(start + reply_of(video::PictureHead{{3, 2}, 1, 1}, 18) +
                  reply_of(video::PictureHead{{1, 2}, 12, 13}, 6));
  seeds.push_back(start + reply_of(video::PictureHead{{3, 1}, 9, 16}, 18) +
                  reply_of(video::PictureHead{{1, 1}, 9, 18}, 6));
  return seeds;
}

}  // namespace

const Target kVideo = {"video", run_video, video_seeds,
                       "moov mdat FLV WAVE M4A avif #EXTM3U ffconcat <MPD v=0"};

}  // namespace fovea::fuzz
