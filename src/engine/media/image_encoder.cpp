#include "engine/media/image_encoder.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/error.h"
#include "engine/state/cache_salt.h"

namespace fovea {
namespace {

/// Of the distinct tiles that are still missing.
std::int64_t missing_pixels(std::span<const SharedImage> images) {
  std::set<std::string_view> keys;
  std::int64_t pixels = 0;
  for (const SharedImage& image : images) {
    for (const RequestTile& entry : image->tiles) {
      if (entry.is_missing() && keys.insert(entry.key).second) pixels += entry.pixels;
    }
  }
  return pixels;
}

/// Reports progress over the distinct tiles that a request did not find ready.
class TileProgress {
 public:
  TileProgress(std::span<const SharedImage> images, const GenerationOptions& options) : options_(options) {
    for (const SharedImage& image : images) {
      for (const RequestTile& entry : image->tiles) {
        if (entry.is_new) missing_.insert(entry.key);
      }
    }
    total_ = static_cast<int>(missing_.size());
    if (total_ > 0) report();
  }

  void update(const CutImage& image) {
    const std::size_t before = missing_.size();
    for (const RequestTile& entry : image.tiles) {
      if (!entry.is_missing()) missing_.erase(entry.key);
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

}  // namespace

std::vector<Tensor> ImageEncoder::encode(const PlannedPrompt& prompt, std::span<const int> images,
                                         GenerationOptions options) {
  // Every pass below runs on this thread, and every key has the salt.
  const LoraScope adapters(model_.image_adapter_scales(prompt.adapter_scales));
  options.cache_salt = adapted_salt(options.cache_salt, LoraScope::given_scales());

  std::vector<SharedImage> all = cut(prompt, images, options);
  for (const SharedImage& image : all) batcher_.offer(image);

  TileProgress progress(all, options);
  std::optional<ChunkQueue::Ticket> ticket(std::in_place, encoding_, missing_pixels(all));
  for (const SharedImage& image : all)
    encode_missing(image, *ticket, options.stop, [&] { progress.update(*image); });
  ticket.reset();

  std::vector<Tensor> rows;
  for (std::size_t i = 0; i < images.size(); ++i)
    rows.push_back(assemble(std::move(all[i]), prompt.image_plans[images[i]], options.stop));
  return rows;
}

std::vector<SharedImage> ImageEncoder::cut(const PlannedPrompt& prompt, std::span<const int> images,
                                           const GenerationOptions& options) {
  const std::shared_ptr<TileCache> cache = options.use_cache ? cache_ : std::make_shared<TileCache>(0);
  if (!batcher_.shares_passes()) return cutter_.cut(prompt, images, cache, options);
  return cutter_.cut(prompt, images, cache, options, [&](std::span<const SharedImage> ready) {
    for (const SharedImage& image : ready) batcher_.offer(image);
    // A ticket for them all would make other requests wait while the next one is cut.
    ChunkQueue::Ticket ticket(encoding_, missing_pixels(ready.first(1)));
    encode_missing(ready.front(), ticket, options.stop, [] {});
  });
}

void ImageEncoder::encode_missing(const SharedImage& image, ChunkQueue::Ticket& ticket,
                                  const std::stop_token& stop, const std::function<void()>& on_pass) {
  // Another request's pass may end at any time, so progress is read after the test.
  for (;;) {
    const bool is_done = std::ranges::none_of(image->tiles, &RequestTile::is_missing);
    on_pass();
    if (is_done) return;
    ChunkQueue::Turn turn(ticket, stop);
    turn.add_work(batcher_.run_pass(image, stop));
  }
}

Tensor ImageEncoder::assemble(SharedImage image, const ImagePlan& plan, const std::stop_token& stop) {
  std::vector<Tensor> sources;
  for (const RequestTile& entry : image->tiles) sources.push_back(entry.pin.rows());
  sources.push_back(model_.separators);
  tiles_reused_ += std::ranges::count(image->tiles, false, &RequestTile::was_encoded);
  image.reset();
  const auto device = model_.lock_device(stop);
  Device& tower = *model_.image_device;
  // Separators go through the projector, which an adapter may change.
  if (model_.separators && !LoraScope::current().empty()) sources.back() = model_.network.separators(tower);
  const Tensor assembled = tower.gather_rows(sources, plan.rows);
  Device& decoder = model_.network.decoder.input_device();
  return &tower == &decoder ? tower.materialize(assembled) : move_to(decoder, tower, assembled);
}

void ImageEncoder::add_to(ModelStats& stats) const {
  cutter_.add_to(stats);
  batcher_.add_to(stats);
  stats.tiles_reused = tiles_reused_;
  stats.tile_cache_bytes = cache_->bytes();
}

}  // namespace fovea
