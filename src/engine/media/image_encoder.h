#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "engine/media/clip_cache.h"
#include "engine/media/tile_batcher.h"

namespace fovea {

/// Turns images and clips into the decoder's input embeddings, on the threads of the requests that bring
/// them.
class ImageEncoder {
 public:
  /// `shared_pixels` is as for TileBatcher.
  ImageEncoder(const LoadedModel& model, std::size_t cache_bytes, std::int64_t shared_pixels,
               std::size_t clip_bytes = 0)
      : model_(model),
        cache_(std::make_shared<TileCache>(cache_bytes)),
        clips_(model, clip_bytes),
        cutter_(model, encoding_),
        batcher_(model, shared_pixels) {}

  /// A tensor for each of the prompt's `images`. A tile that appears twice, such as a blank corner, is
  /// encoded once. No progress is reported until all are decoded. A CPU's pass is long and needs the same
  /// cores, so it waits for that too; a GPU encodes the first images meanwhile. Clips come last, and their
  /// frames are decoded while earlier ones are encoded.
  std::vector<Tensor> encode(const PlannedPrompt& prompt, std::span<const int> images,
                             GenerationOptions options);

  void add_to(ModelStats& stats) const;

 private:
  std::vector<SharedImage> cut(const PlannedPrompt& prompt, std::span<const int> images,
                               const GenerationOptions& options);
  /// `on_pass` is called between passes, where a slow callback holds up nobody else.
  void encode_missing(const SharedImage& image, ChunkQueue::Ticket& ticket, const std::stop_token& stop,
                      const std::function<void()>& on_pass);
  /// `images` are tiles of one clip. Each gets its place in `rows`. `on_tiles` is told how many more are
  /// done, which at first is none.
  void encode_clip(const PlannedPrompt& prompt, std::span<const int> images, const GenerationOptions& options,
                   std::span<Tensor> rows, const std::function<void(int)>& on_tiles);
  Tensor assemble(SharedImage image, const ImagePlan& plan, const std::stop_token& stop);
  /// A plan's rows on the decoder's input device, from those of its tiles.
  Tensor gather(std::vector<Tensor> sources, const ImagePlan& plan, const std::stop_token& stop) const;
  std::shared_ptr<TileCache> cache_for(const GenerationOptions& options) const;

  const LoadedModel& model_;
  const std::shared_ptr<TileCache> cache_;
  ClipCache clips_;
  ChunkQueue encoding_;  ///< counts pixels
  TileCutter cutter_;
  TileBatcher batcher_;

  std::atomic<std::int64_t> tiles_reused_ = 0;
};

}  // namespace fovea
