#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "engine/media/tile_cache.h"
#include "engine/prompt/planner.h"
#include "engine/schedule/chunk_queue.h"

namespace fovea {

inline std::int64_t pixels_in(Size size) {
  return std::int64_t{size.width} * size.height;
}

bool has_tower_on_gpu(const LoadedModel& model);

/// A tile of a request.
struct RequestTile {
  RequestTile(TileCache& cache, std::string tile_key, Tile cut)
      : key(std::move(tile_key)),
        pin(cache, key),
        pixels(pixels_in(cut.size)),
        is_new(is_missing()),
        tile(is_new ? std::move(cut) : Tile()) {}

  bool is_missing() const { return !pin.rows(); }

  const std::string key;
  TileCache::Pin pin;
  const std::int64_t pixels;
  const bool is_new;  ///< it was missing when it was cut

  // Until the pin is filled, these belong to whoever runs the tower.
  Tile tile;                 ///< empty if it is encoded already
  bool was_encoded = false;  ///< itself, and not an equal one
};

/// The tiles of one image, or some of a clip. Another request's pass may hold them beyond the end of their
/// own.
struct CutImage {
  std::shared_ptr<TileCache> cache;  ///< outlives the pins
  std::list<RequestTile> tiles;
  bool is_offered = false;
  std::vector<float> adapter_scales;  ///< of the LoraScope in which it was offered
};

using SharedImage = std::shared_ptr<CutImage>;

/// Decodes and resizes images and frames, and cuts them into tiles, without holding up the tower.
class TileCutter {
 public:
  /// `tower` is busy while an image is being encoded.
  TileCutter(const LoadedModel& model, const ChunkQueue& tower);

  /// Is given an image that is cut, and then any that follow it and are cut too.
  using Meanwhile = std::function<void(std::span<const SharedImage>)>;

  /// The tiles of each of the prompt's `images`, which are stills, several images at a time. Fails as the
  /// first bad one does. Of `options`, only stop and cache_salt count. Until the last is cut or one has
  /// failed, this thread calls `meanwhile` for each in turn.
  std::vector<SharedImage> cut(const PlannedPrompt& prompt, std::span<const int> images,
                               const std::shared_ptr<TileCache>& cache, const GenerationOptions& options,
                               const Meanwhile& meanwhile = {});

  /// Decodes the frames of these tiles of a clip on another thread, and cuts them, `at_once` tiles to a
  /// CutImage. This thread calls `on_tiles` with each in turn, and the other gets two ahead of it at most.
  void cut_clip(const PlannedClip& clip, std::span<const int> tiles, int at_once,
                const std::shared_ptr<TileCache>& cache, const GenerationOptions& options,
                const std::function<void(SharedImage)>& on_tiles);

  void add_to(ModelStats& stats) const;

 private:
  SharedImage cut_image(const Image& image, const ImagePlan& plan, const std::shared_ptr<TileCache>& cache,
                        std::string_view cache_salt, const std::stop_token& stop);
  SharedImage cut_pixels(const RgbImage& pixels, const ImagePlan& plan,
                         const std::shared_ptr<TileCache>& cache, std::string_view cache_salt,
                         ThreadPool& pool);
  void cut_frames(const PlannedClip& clip, std::span<const int> tiles, const std::stop_token& stop,
                  const std::function<void(Tile)>& on_tile);
  /// Gives `work` the threads that the tower can spare now.
  void with_threads(const std::stop_token& stop, const std::function<void(ThreadPool&)>& work) const;

  const LoadedModel& model_;
  const ChunkQueue& tower_;
  const int most_at_once_;  ///< images, of all requests
  Gate image_decoding_;
  Gate clip_decoding_;

  std::atomic<std::int64_t> images_decoded_ = 0;
  std::atomic<std::int64_t> frames_decoded_ = 0;
  std::atomic<double> seconds_ = 0;
};

}  // namespace fovea
