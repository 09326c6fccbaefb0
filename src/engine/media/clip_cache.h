#pragma once

#include "engine/media/tile_cache.h"
#include "engine/prompt/planner.h"

namespace fovea {

/// ModelOptions::video_cache_bytes, or its default.
std::size_t clip_cache_bytes(const LoadedModel& model, const ModelOptions& options);

/// The embeddings of recent clips' tiles, under their clip and frame numbers, so a hit decodes nothing. A
/// clip may be larger than the tile cache, so this has a limit of its own, and lies in the host's memory.
class ClipCache {
 public:
  ClipCache(const LoadedModel& model, std::size_t max_bytes)
      : model_(model), is_on_(max_bytes > 0), cache_(max_bytes) {}

  /// The embeddings of one of the prompt's images, on the decoder's input device. Empty if they are not here.
  Tensor find(const PlannedPrompt& prompt, int image, const GenerationOptions& options);
  void keep(const PlannedPrompt& prompt, int image, const Tensor& rows, const GenerationOptions& options);

  std::size_t bytes() const { return cache_.bytes(); }

 private:
  Tensor moved(Device& to, Device& from, const Tensor& rows, const std::stop_token& stop) const;

  const LoadedModel& model_;
  const bool is_on_;
  TileCache cache_;
};

}  // namespace fovea
