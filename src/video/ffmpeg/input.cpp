#include "video/ffmpeg/input.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <tuple>
#include <vector>

#include "video/ffmpeg/reply.h"

namespace fovea::video {
namespace {

int deny_opening(AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
  return AVERROR(EPERM);
}

FrameSize stated_size(const AVStream& stream) {
  return {stream.codecpar->width, stream.codecpar->height};
}

/// Null if there is none. Cover art and chapters' thumbnails do not count.
AVStream* main_stream(const AVFormatContext& format) {
  const auto rank = [](const AVStream& stream) {
    return std::tuple(stream.disposition & AV_DISPOSITION_DEFAULT, stated_size(stream).area());
  };
  AVStream* best = nullptr;
  for (AVStream* stream : std::span(format.streams, format.nb_streams)) {
    const bool is_still =
        (stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) != 0;
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO || is_still) continue;
    if (best == nullptr || rank(*stream) > rank(*best)) best = stream;
  }
  return best;
}

}  // namespace

std::string InputFile::read(std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(read(offset, {reinterpret_cast<std::uint8_t*>(bytes.data()), count}));
  return bytes;
}

std::size_t InputFile::read(std::uint64_t offset, std::span<std::uint8_t> buffer) {
  std::size_t done = 0;
  while (done < buffer.size() && offset + done < size) {
    const ssize_t count =
        pread(descriptor, &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    // FFmpeg would take a failure for the end of the file, and no exception can pass through it.
    if (count < 0 && errno != EINTR)
      end_with_error(fmt::format("cannot read the file: {}", std::strerror(errno)));
    if (count > 0) done += count;
  }
  bytes_read += static_cast<std::int64_t>(done);
  return done;
}

Input::Input(InputFile& file) : file_(file) {
  constexpr int kBufferBytes = 1 << 15;
  io_.reset(allocated(avio_alloc_context(static_cast<std::uint8_t*>(allocated(av_malloc(kBufferBytes))),
                                         kBufferBytes, 0, this, read_for_ffmpeg, nullptr, seek_for_ffmpeg)));
  read_header();
  if (const AVStream* stated = main_stream(*format_)) refuse_excess(excess_size(stated_size(*stated)));
  find_parameters();
  stream_ = main_stream(*format_);
  if (stream_ == nullptr) throw Refusal("the video has no pictures");
  refuse_excess(excess_size(stated_size(*stream_)));
  for (AVStream* other : std::span(format_->streams, format_->nb_streams)) {
    if (other != stream_) other->discard = AVDISCARD_ALL;
  }
}

void Input::free_io(AVIOContext** io) {
  av_freep(&(*io)->buffer);
  avio_context_free(io);
}

int Input::read_for_ffmpeg(void* input, std::uint8_t* buffer, int count) {
  Input& self = *static_cast<Input*>(input);
  const int done = static_cast<int>(self.file_.read(self.offset_, std::span(buffer, count)));
  self.offset_ += done;
  return done > 0 ? done : AVERROR_EOF;
}

std::int64_t Input::seek_for_ffmpeg(void* input, std::int64_t offset, int origin) {
  Input& self = *static_cast<Input*>(input);
  if ((origin & AVSEEK_SIZE) != 0) return static_cast<std::int64_t>(self.file_.size);
  // FFmpeg turns relative offsets into absolute ones.
  if ((origin & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  return self.offset_ = offset;
}

void Input::read_header() {
  const AVInputFormat* demuxer = av_find_input_format(std::string(file_.container).c_str());
  if (demuxer == nullptr)
    throw Refusal(fmt::format("this build of FFmpeg cannot read {} files", file_.container));
  AVFormatContext* format = allocated(avformat_alloc_context());
  format->pb = io_.get();
  format->io_open = deny_opening;
  // A program stream leaves out the times of display that follow from the others.
  if (file_.container == "mpeg") format->flags |= AVFMT_FLAG_GENPTS;
  format->protocol_whitelist = allocated(av_strdup("none"));
  const int result = avformat_open_input(&format, "", demuxer, nullptr);
  format_.reset(format);
  if (complaints().has_met_reference)
    throw Refusal("the video refers to another file or a URL; save it with its media included");
  if (has_failed(result)) refuse_as_damaged();
}

/// FFmpeg decodes a little of each stream to learn what its header leaves out.
void Input::find_parameters() {
  std::vector<AVDictionary*> options(format_->nb_streams);
  for (AVDictionary*& each : options) av_dict_set_int(&each, "max_pixels", kMaxAllocatedPixels, 0);
  const int result = avformat_find_stream_info(format_.get(), options.empty() ? nullptr : options.data());
  for (AVDictionary*& each : options) av_dict_free(&each);
  if (has_failed(result)) refuse_as_damaged();
}

}  // namespace fovea::video
