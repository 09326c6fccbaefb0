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

/// Reports progress over the distinct tiles that a request did not find ready, and the tiles of its clips.
class TileProgress {
 public:
  TileProgress(std::span<const SharedImage> images, int clip_tiles, const GenerationOptions& options)
      : options_(options), clip_tiles_left_(clip_tiles) {
    for (const SharedImage& image : images) {
      for (const RequestTile& entry : image->tiles) {
        if (entry.is_new) missing_.insert(entry.key);
      }
    }
    total_ = left();
    if (!missing_.empty()) report();
  }

  void update(const CutImage& image) {
    const std::size_t before = missing_.size();
    for (const RequestTile& entry : image.tiles) {
      if (!entry.is_missing()) missing_.erase(entry.key);
    }
    if (missing_.size() < before) report();
  }

  void add_clip_tiles(int count) {
    clip_tiles_left_ -= count;
    if (count > 0 || !has_reported_) report();
  }

 private:
  int left() const { return static_cast<int>(missing_.size()) + clip_tiles_left_; }

  void report() {
    has_reported_ = true;
    if (options_.on_progress)
      options_.on_progress({Progress::Stage::encoding_tiles, total_ - left(), total_});
  }

  const GenerationOptions& options_;
  std::set<std::string> missing_;
  int clip_tiles_left_;
  int total_;
  bool has_reported_ = false;
};

const ClipTile& clip_tile_at(const PlannedPrompt& prompt, int image) {
  return std::get<ClipTile>(prompt.images[image]);
}

}  // namespace

std::vector<Tensor> ImageEncoder::encode(const PlannedPrompt& prompt, std::span<const int> images,
                                         GenerationOptions options) {
  // Every pass below runs on this thread, and every key has the salt.
  const LoraScope adapters(model_.image_adapter_scales(prompt.adapter_scales));
  options.cache_salt = adapted_salt(options.cache_salt, LoraScope::given_scales());

  std::vector<Tensor> rows(prompt.images.size());
  std::vector<int> stills;
  std::vector<int> clip_tiles;
  // All are looked up before any is added, or each new tile could evict one that is needed later.
  for (const int image : images) {
    const bool is_still = std::holds_alternative<Image>(prompt.images[image]);
    if (!is_still) rows[image] = clips_.find(prompt, image, options);
    if (!rows[image]) (is_still ? stills : clip_tiles).push_back(image);
  }
  tiles_reused_ += std::ssize(images) - std::ssize(stills) - std::ssize(clip_tiles);

  std::vector<SharedImage> all = cut(prompt, stills, options);
  for (const SharedImage& image : all) batcher_.offer(image);

  TileProgress progress(all, static_cast<int>(clip_tiles.size()), options);
  std::optional<ChunkQueue::Ticket> ticket(std::in_place, encoding_, missing_pixels(all));
  for (const SharedImage& image : all)
    encode_missing(image, *ticket, options.stop, [&] { progress.update(*image); });
  ticket.reset();

  for (std::size_t i = 0; i < stills.size(); ++i)
    rows[stills[i]] = assemble(std::move(all[i]), prompt.image_plans[stills[i]], options.stop);

  for (auto first = clip_tiles.begin(), end = first; first != clip_tiles.end(); first = end) {
    const SharedClip& clip = clip_tile_at(prompt, *first).clip;
    end = std::find_if(first, clip_tiles.end(),
                       [&](int image) { return clip_tile_at(prompt, image).clip != clip; });
    encode_clip(prompt, {first, end}, options, rows, [&](int count) { progress.add_clip_tiles(count); });
  }

  std::vector<Tensor> wanted;
  for (const int image : images) wanted.push_back(rows[image]);
  return wanted;
}

void ImageEncoder::encode_clip(const PlannedPrompt& prompt, std::span<const int> images,
                               const GenerationOptions& options, std::span<Tensor> rows,
                               const std::function<void(int)>& on_tiles) {
  const PlannedClip& clip = *clip_tile_at(prompt, images.front()).clip;
  std::vector<int> tiles;
  for (const int image : images) tiles.push_back(clip_tile_at(prompt, image).index);
  // Passes are kept small where that costs no speed, since nothing is encoded until the first is full.
  constexpr std::int64_t kMostAtOnce = 16;
  const std::int64_t at_once =
      std::clamp<std::int64_t>(batcher_.pass_pixels() / pixels_in(clip.plan.frame_size()), 1, kMostAtOnce);

  auto next = images.begin();
  SharedImage previous;  // keeps a still scene's tile, however small the cache is
  cutter_.cut_clip(clip, tiles, static_cast<int>(at_once), cache_for(options), options,
                   [&](SharedImage group) {
                     on_tiles(0);
                     {
                       ChunkQueue::Ticket ticket(encoding_, missing_pixels({&group, 1}));
                       encode_missing(group, ticket, options.stop, [] {});
                     }
                     tiles_reused_ += std::ranges::count(group->tiles, false, &RequestTile::was_encoded);
                     for (const RequestTile& entry : group->tiles) {
                       const int image = *next++;
                       rows[image] = gather({entry.pin.rows()}, prompt.image_plans[image], options.stop);
                       clips_.keep(prompt, image, rows[image], options);
                     }
                     previous = std::move(group);
                     on_tiles(static_cast<int>(previous->tiles.size()));
                   });
}

std::shared_ptr<TileCache> ImageEncoder::cache_for(const GenerationOptions& options) const {
  return options.use_cache ? cache_ : std::make_shared<TileCache>(0);
}

std::vector<SharedImage> ImageEncoder::cut(const PlannedPrompt& prompt, std::span<const int> images,
                                           const GenerationOptions& options) {
  const std::shared_ptr<TileCache> cache = cache_for(options);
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
  tiles_reused_ += std::ranges::count(image->tiles, false, &RequestTile::was_encoded);
  image.reset();
  return gather(std::move(sources), plan, stop);
}

Tensor ImageEncoder::gather(std::vector<Tensor> sources, const ImagePlan& plan,
                            const std::stop_token& stop) const {
  sources.push_back(model_.separators);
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
  stats.tile_cache_bytes = cache_->bytes() + clips_.bytes();
}

}  // namespace fovea
