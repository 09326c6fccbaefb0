#include "engine/image_rows.h"

#include <map>

#include "base/error.h"

namespace fovea {
namespace {

// Small tiles go through the tower together, up to about a thousand patches, which is enough to fill the
// threads.
constexpr long kPixelsPerPass = 512L * 512;

/// The distinct tiles of a request. One that appears twice, such as a blank corner, is encoded once.
class TileSet {
 public:
  TileSet(const LoadedModel& model, TileCache* cache) : model_(model), cache_(cache) {}

  /// The returned tensor is filled by encode().
  const Tensor* add(Tile tile) {
    std::string key = TileCache::key(tile);
    const auto [entry, is_new] = encoded_.try_emplace(key);
    if (is_new && cache_ != nullptr) entry->second = cache_->find(key);
    if (is_new && !entry->second) waiting_.push_back({std::move(key), std::move(tile)});
    return &entry->second;
  }

  void encode(const GenerationOptions& options) {
    const int total = static_cast<int>(waiting_.size());
    const auto report = [&](int done) {
      if (options.on_progress && total > 0)
        options.on_progress({Progress::Stage::encoding_tiles, done, total});
    };
    report(0);
    for (int done = 0; done < total; report(done)) {
      for (const Tensor& rows :
           model_.network.encoder->encode(*model_.device, next_pass(done), options.stop)) {
        const std::string& key = waiting_[done++].key;
        encoded_[key] = rows;
        if (cache_ != nullptr) cache_->insert(key, rows);
      }
    }
  }

 private:
  struct Waiting {
    std::string key;
    Tile tile;
  };

  std::vector<const Tile*> next_pass(std::size_t first) const {
    std::vector<const Tile*> tiles;
    long pixels = 0;
    for (std::size_t i = first; i < waiting_.size() && pixels < kPixelsPerPass; ++i) {
      const Tile& tile = waiting_[i].tile;
      pixels += long{tile.size.width} * tile.size.height;
      tiles.push_back(&tile);
    }
    return tiles;
  }

  const LoadedModel& model_;
  TileCache* cache_;
  std::map<std::string, Tensor> encoded_;
  std::vector<Waiting> waiting_;
};

}  // namespace

void encode_images(const LoadedModel& model, TileCache& cache, const PlannedPrompt& prompt, int first_row,
                   const GenerationOptions& options, std::vector<Tensor>& rows) {
  rows.resize(prompt.images.size());
  TileSet tiles(model, options.use_cache ? &cache : nullptr);
  std::map<int, std::vector<const Tensor*>> tiles_of_image;
  for (const RowRef& row : std::span(prompt.image_rows).subspan(first_row)) {
    const int image = row.source;
    if (image == PlannedPrompt::kNoImage || rows[image] || tiles_of_image.contains(image)) continue;
    throw_if_stopped(options.stop);
    for (Tile& tile :
         model.tiler->cut(prompt.images[image].decode(), prompt.plans[image], model.pool.get())) {
      tiles_of_image[image].push_back(tiles.add(std::move(tile)));
    }
  }
  tiles.encode(options);

  for (const auto& [image, encoded] : tiles_of_image) {
    std::vector<Tensor> sources;
    for (const Tensor* tile : encoded) sources.push_back(*tile);
    sources.push_back(model.network.separators);
    rows[image] = model.device->commit(model.device->gather_rows(sources, prompt.plans[image].rows));
  }
}

}  // namespace fovea
