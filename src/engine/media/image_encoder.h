#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "engine/media/tile_cutter.h"

namespace fovea {

/// Turns images into the decoder's input embeddings, on the threads of the requests that bring them.
class ImageEncoder {
 public:
  ImageEncoder(const LoadedModel& model, std::size_t cache_bytes)
      : model_(model), cache_(cache_bytes), cutter_(model, encoding_) {}

  /// A tensor for each of the prompt's `images`. All are decoded before any is encoded, so a bad one costs
  /// little. A tile that appears twice, such as a blank corner, is encoded once.
  std::vector<Tensor> encode(const PlannedPrompt& prompt, std::span<const int> images,
                             const GenerationOptions& options);

  void add_to(ModelStats& stats) const;

 private:
  class TileProgress;

  void encode_missing(RequestTiles& entries, ChunkQueue::Ticket& ticket, TileProgress& count,
                      const std::stop_token& stop);
  void encode_together(std::span<RequestTile* const> entries, const std::stop_token& stop);

  const LoadedModel& model_;
  TileCache cache_;
  ChunkQueue encoding_;  ///< counts pixels
  TileCutter cutter_;

  std::atomic<std::int64_t> tiles_encoded_ = 0;
  std::atomic<std::int64_t> tiles_reused_ = 0;
  std::atomic<double> seconds_ = 0;
};

}  // namespace fovea
