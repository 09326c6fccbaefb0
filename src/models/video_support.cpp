#include "models/video_support.h"

#include "base/error.h"
#include "models/checkpoint.h"

namespace fovea {

VideoSupport::VideoSupport(const Checkpoint& checkpoint) {
  const Family& family = *checkpoint.family;
  const std::string model =
      fmt::format("this model ({})", checkpoint.folder.config("config.json").get<std::string>("model_type"));
  try {
    if (checkpoint.may_take_projector) refuse_images(model, true);
    if (family.load_video_tiler != nullptr) tiler_ = family.load_video_tiler(checkpoint.folder);
    if (!tiler_)
      fail("{} reads only {}, not video", model, family.load_tiler != nullptr ? "text and images" : "text");
  } catch (const Error& error) {
    refusal_ = error;
  }
}

const VideoTiler& VideoSupport::tiler(std::string_view video) const {
  if (!tiler_) fail_in(video, refusal_);
  return *tiler_;
}

}  // namespace fovea
