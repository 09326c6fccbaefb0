#include "video/ffmpeg/libav.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <string_view>

#include "base/child_limits.h"
#include "base/strings.h"

namespace fovea::video {
namespace {

std::mutex complaints_mutex;  // decoders log from their threads
Complaints all_complaints;

void take_message(void* source, int level, const char* format, va_list arguments) {
  if (level > AV_LOG_WARNING) return;
  // Many decoders report a failed allocation as damage, and carry on.
  if (errno == ENOMEM) _exit(kOutOfMemoryStatus);
  const std::lock_guard lock(complaints_mutex);
  const std::string_view pattern = format;
  if (pattern.starts_with("Skipped opening external track")) all_complaints.has_met_reference = true;
  if (pattern.find("max pixel count") != pattern.npos) all_complaints.has_met_large_frame = true;
  if (level > AV_LOG_ERROR) return;
  if (source != nullptr && *static_cast<const AVClass**>(source) == avformat_get_class())
    ++all_complaints.demuxer_errors;
  std::array<char, 120> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  all_complaints.last_error = trimmed(text.data());
  std::erase_if(all_complaints.last_error, [](char c) { return c < ' ' || c > '~'; });
}

}  // namespace

void refuse_as_damaged() {
  const std::string detail = complaints().last_error;
  throw Refusal("the video is cut off or corrupt" + (detail.empty() ? "" : " (" + detail + ")"));
}

void refuse_as_cut_off() {
  throw Refusal("the video is cut off: the file lacks its end");
}

void refuse_excess(const std::string& excess) {
  if (!excess.empty()) throw Refusal(excess);
}

bool has_failed(int result) {
  if (result == AVERROR(ENOMEM)) throw std::bad_alloc();
  return result < 0;
}

void listen_to_ffmpeg() {
  av_log_set_callback(take_message);
}

Complaints complaints() {
  const std::lock_guard lock(complaints_mutex);
  return all_complaints;
}

void forget_complaints() {
  const std::lock_guard lock(complaints_mutex);
  all_complaints = {};
}

std::span<const std::uint8_t> side_data(const AVStream& stream, AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const std::span all(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
  for (const AVPacketSideData& found : all) {
    if (found.type == type) return {found.data, found.size};
  }
  return {};
#else
  std::size_t size = 0;
  const std::uint8_t* data = av_stream_get_side_data(&stream, type, &size);
  return {data, size};
#endif
}

}  // namespace fovea::video
