#include "engine/media/image_encoder.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/error.h"

namespace fovea {
namespace {

bool is_missing(const RequestTile& entry) {
  return !entry.pin.rows();
}

std::int64_t pixels_of(const RequestTile& entry) {
  return std::int64_t{entry.tile.size.width} * entry.tile.size.height;
}

}  // namespace

/// Reports progress over the distinct tiles that a request did not find ready.
class ImageEncoder::TileProgress {
 public:
  TileProgress(std::span<const RequestTiles> images, const GenerationOptions& options) : options_(options) {
    for (const RequestTiles& entries : images) {
      for (const RequestTile& entry : entries) {
        if (is_missing(entry) && missing_.insert(entry.key).second) pixels_ += pixels_of(entry);
      }
    }
    total_ = static_cast<int>(missing_.size());
    if (total_ > 0) report();
  }

  /// Of the tiles that were missing at the start.
  std::int64_t pixels() const { return pixels_; }

  void update(const RequestTiles& entries) {
    const std::size_t before = missing_.size();
    for (const RequestTile& entry : entries) {
      if (entry.pin.rows()) missing_.erase(entry.key);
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
  std::vector<RequestTiles> entries =
      cutter_.cut(prompt, images, options.use_cache ? cache_ : own_cache, options);

  TileProgress count(entries, options);
  std::optional<ChunkQueue::Ticket> ticket(std::in_place, encoding_, count.pixels());
  for (RequestTiles& image : entries) encode_missing(image, *ticket, count, options.stop);
  ticket.reset();

  std::vector<Tensor> rows;
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::vector<Tensor> sources;
    for (const RequestTile& entry : entries[i]) sources.push_back(entry.pin.rows());
    sources.push_back(model_.separators);
    entries[i].clear();
    const auto device = model_.lock_device(options.stop);
    Device& tower = *model_.image_device;
    const Tensor assembled = tower.gather_rows(sources, prompt.image_plans[images[i]].rows);
    Device& decoder = model_.network.decoder.input_device();
    rows.push_back(&tower == &decoder ? tower.materialize(assembled) : move_to(decoder, tower, assembled));
  }
  return rows;
}

void ImageEncoder::encode_missing(RequestTiles& entries, ChunkQueue::Ticket& ticket, TileProgress& count,
                                  const std::stop_token& stop) {
  std::size_t encoded = 0;
  // Progress is reported between chunks, where a slow callback holds up nobody else.
  for (count.update(entries); std::ranges::any_of(entries, is_missing); count.update(entries)) {
    ChunkQueue::Turn chunk(ticket, stop);
    std::vector<RequestTile*> batch;
    std::int64_t pixels = 0;
    for (RequestTile& entry : entries) {
      if (pixels >= model_.image_device->pixels_per_pass()) break;
      if (!is_missing(entry) || std::ranges::count(batch, entry.key, &RequestTile::key) > 0) continue;
      pixels += pixels_of(entry);
      batch.push_back(&entry);
    }
    chunk.add_work(pixels);
    // Another request may have encoded them all meanwhile.
    if (!batch.empty()) encode_together(batch, stop);
    encoded += batch.size();
  }
  tiles_reused_ += static_cast<std::int64_t>(entries.size() - encoded);
}

void ImageEncoder::encode_together(std::span<RequestTile* const> entries, const std::stop_token& stop) {
  std::vector<const Tile*> tiles;
  for (const RequestTile* entry : entries) tiles.push_back(&entry->tile);
  const auto device = model_.lock_device(stop);
  const Stopwatch clock;
  const std::vector<Tensor> rows = model_.network.encoder->encode(*model_.image_device, tiles, stop);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i]->pin.fill(rows[i]);
    entries[i]->tile = {};
  }
  tiles_encoded_ += std::ssize(entries);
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
