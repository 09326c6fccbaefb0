#pragma once

#include <variant>

#include "fovea/types/video.h"
#include "server/common/request/upload.h"

namespace fovea::server {

/// From `video_fps`, `video_max_frames` and `video_max_tokens`, or from vLLM's `media_io_kwargs`.
VideoBudget read_video_budget(const Field& body);

/// Opens one request's clips, within the server's limits on their number and on decoder processes. A fault of
/// a clip is a 400 that names its field.
class VideoReader {
 public:
  VideoReader(Call& call, Field body) : call_(call), body_(std::move(body)) {}

  /// A `video_url`, `input_video` or `video` part. `count_frames` may refuse a list of pictures before any is
  /// read.
  Video part(const Field& part, const std::function<void(int, const Field&)>& count_frames);

  /// What a URL holds: a clip, if it starts as one does, or else its bytes.
  std::variant<SentFile, Video> file_or_video(const Field& url);

 private:
  void admit(const Field& field);
  std::variant<SentFile, Video> read(const Field& url, bool is_admitted);
  Video of_frames(std::vector<Image> frames, const Field& source, const Field& fps) const;

  Call& call_;
  Field body_;
  int videos_ = 0;
};

}  // namespace fovea::server
