#pragma once

#include <memory>
#include <string_view>

#include "fovea/types/error.h"
#include "models/video_tiler.h"

namespace fovea {

struct Checkpoint;

/// A model's video tiler, or the reason why it has none. Video settings that are not implemented cost a model
/// only its video.
class VideoSupport {
 public:
  VideoSupport() = default;
  explicit VideoSupport(const Checkpoint& checkpoint);

  bool reads_video() const { return tiler_ != nullptr; }

  /// Fails with that reason, after the name of the `video` that needs it.
  const VideoTiler& tiler(std::string_view video) const;

 private:
  std::shared_ptr<const VideoTiler> tiler_;
  Error refusal_{"this model reads no video"};
};

}  // namespace fovea
