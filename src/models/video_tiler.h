#pragma once

// A clip becomes a series of tiles, each of one frame or of a few consecutive ones. From there on the engine
// treats each tile as an image.

#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/types/model_info.h"
#include "models/tiler.h"

namespace fovea {

/// Makers allow three times as many or more, which takes a CPU many minutes.
inline constexpr int kDefaultVideoTokens = 4096;
inline constexpr int kMostSampledFrames = 4096;

/// What becomes of one clip, worked out from its header alone.
struct VideoPlan {
  VideoInfo source;
  std::vector<int> frames;  ///< those that are sampled, in order
  int frames_per_tile = 1;
  ImagePlan tile;      ///< the same for each
  std::string notice;  ///< for the user, if fovea gives the clip less than its makers would

  int tiles() const;
  std::int64_t tokens() const { return std::int64_t{tiles()} * tile.tokens(); }
  Size frame_size() const { return {tile.tiles.front().width, tile.tiles.front().height}; }
  double seconds_at(int frame) const { return frame / source.fps; }

  /// The last frame is repeated to fill the last tile.
  std::vector<int> frames_of(int index) const;
  /// `tile` for each, with its place in the clip. The first has the notice.
  std::vector<ImagePlan> tile_plans() const;
  VideoCost cost() const;
};

struct VideoLimits {
  VideoBudget budget;  ///< the operator's
  // These two are met as far as the family can.
  int tile_tokens = INT_MAX;     ///< from most_tile_tokens
  int context_tokens = INT_MAX;  ///< the embeddings that the context has room for
};

/// How many frames are taken.
struct FrameRule {
  std::optional<double> fps;  ///< unset, `max_frames` are taken whatever the clip's length
  int max_frames = 1;
};

/// A family's video preprocessing. It needs no weights and no tokenizer.
class VideoTiler {
 public:
  virtual ~VideoTiler() = default;

  /// The makers' plan, unless that is over a limit. Frames are then made smaller, as long as they stay
  /// useful, and then fewer. Fails if even one tile is over a budget.
  VideoPlan plan(const VideoInfo& video, const VideoLimits& limits, const VideoBudget& request = {}) const;

  /// A decoded frame in the size of a tile. `pool` may be null.
  virtual RgbImage resample(const RgbImage& frame, const ImagePlan& tile, ThreadPool* pool) const = 0;

 protected:
  explicit VideoTiler(FrameRule usual, int frames_per_tile = 1)
      : usual_(usual), frames_per_tile_(frames_per_tile) {}

  /// From one frame to `rule.max_frames`.
  virtual std::vector<int> sample(const VideoInfo& video, const FrameRule& rule) const = 0;

  /// The makers' plan for each tile of a clip of this many sampled frames. If that has more than `tokens`,
  /// the largest that has not, or else the smallest.
  virtual ImagePlan plan_tile(Size frame, int frames, int tokens) const = 0;

 private:
  VideoPlan reduced(VideoPlan plan, FrameRule rule, int tokens, int tile_tokens) const;

  FrameRule usual_;
  int frames_per_tile_;
};

/// Fails unless every part that is set is within its range.
void check_video_budget(const VideoBudget& budget);

/// The tower's working memory is sized for images, so a clip's tile may be no larger than one.
int most_tile_tokens(const Tiler& tiler, Size frame, const ImageBudget& image_limits);

}  // namespace fovea
