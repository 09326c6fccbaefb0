#pragma once

#include <span>
#include <stop_token>
#include <string_view>

#include "base/child_process.h"
#include "base/named_file.h"
#include "fovea/types/pixels.h"
#include "video/protocol.h"

namespace fovea::video {

struct VideoFile {
  NamedFile file;
  std::string_view container;  ///< as recognise_container gives it
  ChildLimits limits = {std::chrono::seconds(60), std::size_t{2048} << 20};
};

/// Fails if the file is cut off, has no pictures or is beyond the limits. Errors name the cause only.
Clip describe_clip(const VideoFile& video, const std::stop_token& stop);

/// Once upright.
Size shown_size(const Clip& clip);

/// A running fovea-video, which decodes one frame ahead and ends with this object. It has parsed an
/// untrusted file, so its replies are not trusted either. Use it on one thread only.
class DecoderProcess {
 public:
  /// `frames` lie within the clip, and never descend.
  DecoderProcess(const VideoFile& video, const Clip& clip, std::span<const int> frames);

  RgbImage next_frame(const std::stop_token& stop);

  const DecoderWork& work() const { return work_; }

 private:
  friend Clip describe_clip(const VideoFile& video, const std::stop_token& stop);

  DecoderProcess(const VideoFile& video, const NamedFile& request,
                 std::pair<FileDescriptor, FileDescriptor> pipe = make_pipe());

  /// Fails if an error takes the reply's place.
  ReplyReader start_reply(const std::stop_token& stop);
  void read(ReplyReader& reply, void* data, std::size_t bytes);

  ChildLimits limits_;
  FileDescriptor replies_;
  ChildProcess process_;
  Clip clip_;
  DecoderWork work_;
};

}  // namespace fovea::video
