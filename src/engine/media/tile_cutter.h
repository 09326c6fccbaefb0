#pragma once

#include <atomic>
#include <list>
#include <span>
#include <vector>

#include "engine/media/tile_cache.h"
#include "engine/prompt/planner.h"
#include "engine/schedule/chunk_queue.h"

namespace fovea {

/// A tile of a request.
struct RequestTile {
  RequestTile(TileCache& cache, std::string tile_key, Tile pixels)
      : key(std::move(tile_key)), pin(cache, key), tile(pin.rows() ? Tile() : std::move(pixels)) {}

  std::string key;
  TileCache::Pin pin;
  Tile tile;  ///< empty if it is encoded already
};

using RequestTiles = std::list<RequestTile>;

/// Decodes and resizes images, and cuts them into tiles, without holding up the tower.
class TileCutter {
 public:
  /// `tower` is busy while an image is being encoded.
  TileCutter(const LoadedModel& model, const ChunkQueue& tower);

  /// The tiles of each of the prompt's `images`, several images at a time. Fails as the first bad one does.
  /// Of `options`, only stop and cache_salt count.
  std::vector<RequestTiles> cut(const PlannedPrompt& prompt, std::span<const int> images, TileCache& cache,
                                const GenerationOptions& options);

  void add_to(ModelStats& stats) const;

 private:
  RequestTiles cut_image(const Image& image, const ImagePlan& plan, TileCache& cache,
                         const GenerationOptions& options);
  RequestTiles cut_pixels(const RgbImage& pixels, const ImagePlan& plan, TileCache& cache,
                          std::string_view cache_salt, ThreadPool& pool);

  const LoadedModel& model_;
  const ChunkQueue& tower_;
  const int most_at_once_;  ///< images, of all requests
  Gate image_decoding_;

  std::atomic<std::int64_t> images_decoded_ = 0;
  std::atomic<double> seconds_ = 0;
};

}  // namespace fovea
