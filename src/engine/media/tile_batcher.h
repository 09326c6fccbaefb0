#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/media/tile_cutter.h"

namespace fovea {

/// Blank tiles for the fullest pass of a GPU's tower, which its memory is sized for: those of the largest
/// image, or of a few such images if they are small.
std::vector<Tile> fullest_pass(const LoadedModel& model);

/// The pixels of that pass; 0 on a CPU, which one image keeps busy.
std::int64_t shared_pass_pixels(const LoadedModel& model);

/// Runs the tower's passes. One that has room left also takes the tiles of other images and requests,
/// if those were offered under a LoraScope of the same scales.
class TileBatcher {
 public:
  /// Other images join a pass while it stays within `shared_pixels`.
  TileBatcher(const LoadedModel& model, std::int64_t shared_pixels)
      : model_(model), shared_pixels_(shared_pixels) {}

  bool shares_passes() const { return shared_pixels_ > 0; }
  /// What one pass has room for.
  std::int64_t pass_pixels() const {
    return shares_passes() ? shared_pixels_ : model_.image_device->pixels_per_pass();
  }

  /// Lets the passes of other images take this one's tiles, for as long as its request keeps it.
  void offer(const SharedImage& image);

  /// Encodes some of the image's missing tiles, if it has any, and returns their pixels. Only one thread may
  /// call it at a time. It fails only as those tiles would alone, and leaves the others to their requests.
  std::int64_t run_pass(const SharedImage& image, const std::stop_token& stop);

  void add_to(ModelStats& stats) const;

 private:
  struct TowerPass;

  void add_offers(TowerPass& pass);
  void encode(std::span<RequestTile* const> entries, const std::stop_token& stop);

  const LoadedModel& model_;
  const std::int64_t shared_pixels_;
  std::mutex mutex_;
  std::list<std::weak_ptr<CutImage>> offers_;  ///< oldest first

  std::atomic<std::int64_t> tiles_encoded_ = 0;
  std::atomic<double> seconds_ = 0;
};

}  // namespace fovea
