#include "engine/media/image_encoder.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/error.h"

namespace fovea {
namespace {

bool is_missing(const Piece& piece) {
  return !piece.claim.rows();
}

std::int64_t pixels_of(const Piece& piece) {
  return std::int64_t{piece.tile.size.width} * piece.tile.size.height;
}

}  // namespace

/// Reports progress over the distinct tiles that a request did not find ready.
class ImageEncoder::Count {
 public:
  Count(std::span<const Pieces> images, const GenerationOptions& options) : options_(options) {
    for (const Pieces& pieces : images) {
      for (const Piece& piece : pieces) {
        if (is_missing(piece) && missing_.insert(piece.key).second) pixels_ += pixels_of(piece);
      }
    }
    total_ = static_cast<int>(missing_.size());
    if (total_ > 0) report();
  }

  /// Of the tiles that were missing at the start.
  std::int64_t pixels() const { return pixels_; }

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
  std::int64_t pixels_ = 0;
};

std::vector<Tensor> ImageEncoder::encode(const PlannedPrompt& prompt, std::span<const int> images,
                                         const GenerationOptions& options) {
  TileCache own_cache(0);
  std::vector<Pieces> pieces = cutter_.cut(prompt, images, options.use_cache ? cache_ : own_cache, options);

  Count count(pieces, options);
  std::optional<ChunkQueue::Place> place(std::in_place, encoding_, count.pixels());
  for (Pieces& image : pieces) encode_missing(image, *place, count, options.stop);
  place.reset();

  std::vector<Tensor> rows;
  for (std::size_t i = 0; i < images.size(); ++i) {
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

void ImageEncoder::encode_missing(Pieces& pieces, ChunkQueue::Place& place, Count& count,
                                  const std::stop_token& stop) {
  std::size_t encoded = 0;
  // Progress is reported between chunks, where a slow callback holds up nobody else.
  for (count.update(pieces); std::ranges::any_of(pieces, is_missing); count.update(pieces)) {
    ChunkQueue::Chunk chunk(place, stop);
    std::vector<Piece*> batch;
    std::int64_t pixels = 0;
    for (Piece& piece : pieces) {
      if (pixels >= model_.image_device->pixels_per_pass()) break;
      if (!is_missing(piece) || std::ranges::count(batch, piece.key, &Piece::key) > 0) continue;
      pixels += pixels_of(piece);
      batch.push_back(&piece);
    }
    chunk.count(pixels);
    // Another request may have encoded them all meanwhile.
    if (!batch.empty()) encode_together(batch, stop);
    encoded += batch.size();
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
