#include "api/c/bridge.h"
#include "fovea/io.h"

namespace fovea::c {
namespace {

fovea_video* new_video(const Video& video, const fovea_video_options& given) {
  VideoBudget budget;
  if (given.fps != 0) budget.fps = given.fps;
  if (given.max_frames != 0) budget.max_frames = given.max_frames;
  if (given.max_tokens != 0) budget.max_tokens = given.max_tokens;
  return new fovea_video{video.with_budget(budget)};
}

}  // namespace
}  // namespace fovea::c

fovea_status fovea_video_load(const char* file_or_url, const fovea_video_options* options,
                              const fovea_stop* stop, fovea_video** video) {
  using namespace fovea::c;
  return produce(video, [&] {
    const fovea_video_options given = options_or_defaults(options);
    return new_video(fovea::load_video(required(file_or_url, "file_or_url"), token_of(stop)), given);
  });
}

fovea_status fovea_video_from_bytes(const void* bytes, size_t size, const fovea_video_options* options,
                                    const fovea_stop* stop, fovea_video** video) {
  using namespace fovea::c;
  return produce(video, [&] {
    const fovea_video_options given = options_or_defaults(options);
    const auto contents = required(static_cast<const char*>(bytes), size, "bytes");
    const auto give = [&](const fovea::TakeBytes& take) { take({contents.data(), contents.size()}); };
    return new_video(fovea::Video::from_pieces(give, "video", token_of(stop)), given);
  });
}

fovea_status fovea_video_from_frames(const fovea_image* const* frames, size_t count, double fps,
                                     const fovea_video_options* options, fovea_video** video) {
  using namespace fovea::c;
  return produce(video, [&] {
    std::vector<fovea::Image> pictures;
    for (const fovea_image* frame : required(frames, count, "frames")) {
      const auto* picture = std::get_if<fovea::Image>(&required(frame, "a frame")->part);
      if (picture == nullptr) fovea::fail("frame {} is a video, not an image", pictures.size());
      pictures.push_back(*picture);
    }
    return new_video(fovea::Video::from_frames(std::move(pictures), fps), options_or_defaults(options));
  });
}

void fovea_video_free(fovea_video* video) {
  delete video;
}
