#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "video/ffmpeg/libav.h"

namespace fovea::video {

/// It is read by offsets, since other processes share the descriptor's position.
struct InputFile {
  int descriptor = -1;
  std::uint64_t size = 0;
  std::string_view container;
  std::int64_t bytes_read = 0;

  /// Returns fewer than `count` bytes only at the end of the file.
  std::string read(std::uint64_t offset, std::size_t count);
  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> buffer);
};

/// A file that FFmpeg has opened, with its container's demuxer and no way to open another.
class Input {
 public:
  /// Refuses a file that has no pictures, or too large ones, or that refers to another.
  explicit Input(InputFile& file);
  Input(const Input&) = delete;

  AVFormatContext& format() const { return *format_; }
  /// The one that a player would show. All others are discarded.
  AVStream& stream() const { return *stream_; }

 private:
  static void free_io(AVIOContext** io);
  static int read_for_ffmpeg(void* input, std::uint8_t* buffer, int count);
  static std::int64_t seek_for_ffmpeg(void* input, std::int64_t offset, int origin);

  void read_header();
  void find_parameters();

  InputFile& file_;
  std::int64_t offset_ = 0;
  AvOwned<AVIOContext, free_io> io_;
  AvOwned<AVFormatContext, avformat_close_input> format_;
  AVStream* stream_ = nullptr;
};

}  // namespace fovea::video
