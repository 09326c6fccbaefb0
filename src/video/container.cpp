#include "video/container.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "image/format.h"

namespace fovea::video {
namespace {

using namespace std::string_view_literals;

std::string_view four_at(std::string_view head, std::size_t offset) {
  return head.substr(std::min(offset, head.size()), 4);
}

/// QuickTime files from before the ftyp box start with any of the others.
bool is_mp4(std::string_view head) {
  constexpr std::array kSmallBoxes = {"ftyp"sv, "moov"sv, "wide"sv, "free"sv, "skip"sv, "pnot"sv};
  const std::string_view type = four_at(head, 4);
  return type == "mdat" || (head.starts_with('\0') && std::ranges::count(kSmallBoxes, type) > 0);
}

/// Each packet starts with a G, though a recording may start inside one. Camcorders put four bytes between
/// packets, and some receivers sixteen.
bool is_transport_stream(std::string_view head) {
  if (head.find_first_of("\0\xFF"sv) == head.npos) return false;  // text
  for (const std::size_t stride : {188, 192, 204}) {
    for (std::size_t first = 0; first < stride && first + 3 * stride < head.size(); ++first) {
      std::size_t at = first;
      while (at < head.size() && head[at] == 'G') at += stride;
      if (at >= head.size()) return true;
    }
  }
  return false;
}

/// HLS, FFmpeg's own list, PLS, SDP, and DASH, ASX, SMIL and XSPF.
bool is_playlist(std::string_view head) {
  constexpr std::array kStarts = {"#extm3u"sv, "ffconcat"sv, "[playlist]"sv, "v=0"sv};
  constexpr std::array kElements = {"<mpd"sv, "<asx"sv, "<smil"sv, "<playlist"sv};
  const std::string text = lower_case(without_leading_space(without_byte_order_mark(head)));
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); }) ||
         std::ranges::any_of(kElements, [&](std::string_view tag) { return text.find(tag) != text.npos; });
}

}  // namespace

std::optional<std::string_view> container_of(std::string_view start) {
  const std::string_view head = start.substr(0, kSignatureBytes);
  if (head.starts_with("OggS") && head.find("\x80theora") != head.npos) return "ogg";
  if (starts_like_picture(head) || starts_like_audio(head)) return std::nullopt;
  if (is_mp4(head)) return "mp4";
  if (head.starts_with("\x1A\x45\xDF\xA3")) return "matroska";
  if (head.starts_with("RIFF") && four_at(head, 8) == "AVI ") return "avi";
  if (head.starts_with("FLV\x01")) return "flv";
  if (head.starts_with("\x30\x26\xB2\x75\x8E\x66\xCF\x11")) return "asf";
  if (head.starts_with("\0\0\x01\xBA"sv)) return "mpeg";
  if (is_transport_stream(head)) return "mpegts";
  return std::nullopt;
}

std::string_view recognise_container(std::string_view start) {
  const std::string_view head = start.substr(0, kSignatureBytes);
  if (const std::optional<std::string_view> container = container_of(head)) return *container;
  if (head.empty()) fail("the file is empty");
  if (starts_like_picture(head)) {
    if (head.starts_with("GIF")) return "gif";
    fail("this is an image, not a video");
  }
  if (starts_like_audio(head)) fail("this is audio, and has no pictures");
  if (is_playlist(head))
    fail("this is a playlist, which refers to other files or URLs; give the video itself");
  fail(
      "not a video in a supported format (MP4, MOV, Matroska, WebM, AVI, MPEG-TS, MPEG-PS, FLV, WMV, Ogg or "
      "GIF)");
}

}  // namespace fovea::video
