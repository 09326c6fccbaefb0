#include "engine/image_encoder.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/error.h"

namespace fovea {

/// Reports progress over the distinct tiles that a request did not find ready.
class ImageEncoder::Count {
 public:
  Count(std::span<const Pieces> images, const GenerationOptions& options) : options_(options) {
    for (const Pieces& pieces : images) {
      for (const Piece& piece : pieces) {
        if (!piece.claim.rows()) missing_.insert(piece.key);
      }
    }
    total_ = static_cast<int>(missing_.size());
    if (total_ > 0) report();
  }

  void update(const Pieces& pieces) {
    const std::size_t before = missing_.size();
    for (const Piece& piece : pieces) {
      if (piece.claim.rows()) missing_.erase(piece.key);
    }
    if (missing_.size() < before) report();
  }

 private:
  void report() const {
    if (!options_.on_progress) return;
    options_.on_progress(
        {Progress::Stage::encoding_tiles, total_ - static_cast<int>(missing_.size()), total_});
  }

  const GenerationOptions& options_;
  std::set<std::string> missing_;
  int total_;
};

std::vector<Tensor> ImageEncoder::encode(const PlannedPrompt& prompt, std::span<const int> images,
                                         const GenerationOptions& options) {
  TileCache own_cache(0);
  std::vector<Pieces> pieces = cutter_.cut(prompt, images, options.use_cache ? cache_ : own_cache, options);

  Count count(pieces, options);
  std::vector<Tensor> rows;
  for (std::size_t i = 0; i < images.size(); ++i) {
    encode_missing(pieces[i], count, options.stop);
    std::vector<Tensor> sources;
    for (const Piece& piece : pieces[i]) sources.push_back(piece.claim.rows());
    sources.push_back(model_.network.separators);
    pieces[i].clear();
    const Turns::Long turn(turns_, options.stop);
    Device& tower = *model_.image_device;
    const Tensor assembled = tower.gather_rows(sources, prompt.plans[images[i]].rows);
    Device& decoder = *model_.device;
    rows.push_back(&tower == &decoder ? tower.commit(assembled)
                                      : decoder.upload(view_of(tower.read(assembled))));
  }
  return rows;
}

void ImageEncoder::encode_missing(Pieces& pieces, Count& count, const std::stop_token& stop) {
  std::optional<Gate::Pass> pass;
  if (std::ranges::any_of(pieces, [](const Piece& piece) { return !piece.claim.rows(); })) {
    pass.emplace(encoding_, stop);
  }
  // Another request may have encoded some of them meanwhile.
  count.update(pieces);
  std::size_t encoded = 0;
  for (auto next = pieces.begin(); next != pieces.end();) {
    std::vector<Piece*> batch;
    for (long pixels = 0; next != pieces.end() && pixels < model_.image_device->pixels_per_pass(); ++next) {
      if (next->claim.rows() || std::ranges::count(batch, next->key, &Piece::key) > 0) continue;
      pixels += long{next->tile.size.width} * next->tile.size.height;
      batch.push_back(&*next);
    }
    if (batch.empty()) break;
    encode_together(batch, stop);
    encoded += batch.size();
    count.update(pieces);
  }
  tiles_reused_ += static_cast<std::int64_t>(pieces.size() - encoded);
}

void ImageEncoder::encode_together(std::span<Piece* const> pieces, const std::stop_token& stop) {
  std::vector<const Tile*> tiles;
  for (const Piece* piece : pieces) tiles.push_back(&piece->tile);
  const Turns::Long turn(turns_, stop);
  const Stopwatch clock;
  const std::vector<Tensor> rows = model_.network.encoder->encode(*model_.image_device, tiles, stop);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    pieces[i]->claim.fill(rows[i]);
    pieces[i]->tile = {};
  }
  tiles_encoded_ += std::ssize(pieces);
  seconds_ += clock.seconds();
}

void ImageEncoder::add_to(ModelStats& stats) const {
  cutter_.add_to(stats);
  stats.tiles_encoded = tiles_encoded_;
  stats.tiles_reused = tiles_reused_;
  stats.encoding_seconds = seconds_;
  stats.tile_cache_bytes = cache_.bytes();
}

}  // namespace fovea
