#include "engine/media/tile_batcher.h"

#include <algorithm>

#include "base/error.h"

namespace fovea {
namespace {

std::vector<Size> fullest_pass_sizes(const LoadedModel& model) {
  // A few thousand patches fill a GPU, and more would take memory from the KV cache.
  constexpr std::int64_t kEnoughPixels = 2 << 20;
  constexpr std::int64_t kMostImages = 4;
  std::vector<Size> image;
  std::int64_t pixels = 0;
  for (const Rect& place : model.tiler->largest_plan(model.image_limits).tiles) {
    if (pixels >= model.image_device->pixels_per_pass()) break;
    pixels += pixels_in(image.emplace_back(Size{place.width, place.height}));
  }
  std::vector<Size> all;
  for (int i = 0; i < std::clamp<std::int64_t>(kEnoughPixels / pixels, 1, kMostImages); ++i)
    all.insert(all.end(), image.begin(), image.end());
  return all;
}

}  // namespace

std::vector<Tile> fullest_pass(const LoadedModel& model) {
  std::vector<Tile> tiles;
  for (const Size size : fullest_pass_sizes(model))
    tiles.push_back({size, std::vector<std::uint8_t>(3 * pixels_in(size))});
  return tiles;
}

std::int64_t shared_pass_pixels(const LoadedModel& model) {
  if (!has_tower_on_gpu(model)) return 0;
  std::int64_t pixels = 0;
  for (const Size size : fullest_pass_sizes(model)) pixels += pixels_in(size);
  return pixels;
}

struct TileBatcher::TowerPass {
  std::vector<RequestTile*> entries;
  std::int64_t pixels = 0;
  std::vector<SharedImage> guests;  ///< their requests may end before the pass does

  bool lacks(const RequestTile& entry) const {
    return entry.is_missing() && std::ranges::count(entries, entry.key, &RequestTile::key) == 0;
  }

  void add(RequestTile& entry) {
    entries.push_back(&entry);
    pixels += entry.pixels;
  }
};

void TileBatcher::offer(const SharedImage& image) {
  if (!shares_passes() || std::exchange(image->is_offered, true)) return;
  image->adapter_scales = LoraScope::given_scales();
  const std::lock_guard lock(mutex_);
  offers_.remove_if([](const std::weak_ptr<CutImage>& offered) { return offered.expired(); });
  offers_.push_back(image);
}

std::int64_t TileBatcher::run_pass(const SharedImage& image, const std::stop_token& stop) {
  TowerPass pass;
  for (RequestTile& entry : image->tiles) {
    if (pass.pixels < model_.image_device->pixels_per_pass() && pass.lacks(entry)) pass.add(entry);
  }
  // Another request may have encoded them all meanwhile.
  if (pass.entries.empty()) return 0;
  const std::size_t own_tiles = pass.entries.size();
  const std::int64_t own_pixels = pass.pixels;

  const auto device = model_.lock_device(stop);
  // Only now, so that the pass has whatever arrived while the device was busy.
  add_offers(pass);
  try {
    encode(pass.entries, stop);
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception&) {
    if (pass.guests.empty()) throw;
    // Any of them may be the cause, so each gets a pass of its own.
    std::unique_lock lock(mutex_);
    offers_.clear();
    lock.unlock();
    encode(std::span(pass.entries).first(own_tiles), stop);
  }
  return own_pixels;
}

void TileBatcher::add_offers(TowerPass& pass) {
  const std::vector<float> scales = LoraScope::given_scales();
  const std::lock_guard lock(mutex_);
  for (const std::weak_ptr<CutImage>& offered : offers_) {
    const SharedImage guest = offered.lock();
    if (!guest || guest->adapter_scales != scales) continue;
    for (RequestTile& entry : guest->tiles) {
      if (pass.pixels + entry.pixels > shared_pixels_ || !pass.lacks(entry)) continue;
      pass.add(entry);
      pass.guests.push_back(guest);
    }
  }
}

void TileBatcher::encode(std::span<RequestTile* const> entries, const std::stop_token& stop) {
  std::vector<const Tile*> tiles;
  for (const RequestTile* entry : entries) tiles.push_back(&entry->tile);
  const Stopwatch clock;
  const std::vector<Tensor> rows = model_.network.encoder->encode(*model_.image_device, tiles, stop);
  // A request may end as soon as its tiles are filled, and its caller then read these.
  tiles_encoded_ += std::ssize(entries);
  seconds_ += clock.seconds();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    entries[i]->tile = {};
    entries[i]->was_encoded = true;
    entries[i]->pin.fill(rows[i]);
  }
}

void TileBatcher::add_to(ModelStats& stats) const {
  stats.tiles_encoded = tiles_encoded_;
  stats.encoding_seconds = seconds_;
}

}  // namespace fovea
