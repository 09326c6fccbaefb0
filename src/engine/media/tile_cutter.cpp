#include "engine/media/tile_cutter.h"

#include <algorithm>
#include <exception>
#include <future>

#include "base/error.h"
#include "base/numbers.h"

namespace fovea {
namespace {

/// Decoding an image keeps one core busy, but a decoded photo can take hundreds of megabytes.
int images_at_once(const ThreadPool& pool) {
  return std::clamp(pool.threads() / 4, 2, 8);
}

/// Threads for work that runs without the device lock. Their jobs end when a stop is requested.
class SideThreads final : ThreadPool::Interruption {
 public:
  SideThreads(int threads, std::stop_token stop) : pool(threads), stop_(std::move(stop)) {
    pool.set_interruption(this);
  }

  ThreadPool pool;

 private:
  bool is_due() const override { return stop_.stop_requested(); }
  void interrupt() override { throw Cancelled(); }

  std::stop_token stop_;
};

/// Calls body(i) for each i below `count`, on this thread and up to `threads` - 1 new ones. After a failure
/// no further call starts, and the earliest call's is thrown.
template <typename Body>
void for_each_at_once(int count, int threads, const Body& body) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < count; i = next++) {
      try {
        body(i);
      } catch (...) {
        failures[i] = std::current_exception();
        next = count;
      }
    }
  };
  // With the default policy, a thread that cannot be started leaves its share to the others.
  std::vector<std::future<void>> others;
  for (int i = 1; i < std::min(threads, count); ++i) others.push_back(std::async(work));
  work();
  for (const std::future<void>& other : others) other.wait();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace

TileCutter::TileCutter(const LoadedModel& model, const ChunkQueue& tower)
    : model_(model),
      tower_(tower),
      most_at_once_(images_at_once(*model.pool)),
      image_decoding_(most_at_once_) {}

std::vector<RequestTiles> TileCutter::cut(const PlannedPrompt& prompt, std::span<const int> images,
                                          TileCache& cache, const GenerationOptions& options) {
  std::vector<RequestTiles> entries(images.size());
  for_each_at_once(
      static_cast<int>(images.size()), std::min(most_at_once_, model_.pool->threads()), [&](int i) {
        entries[i] = cut_image(prompt.images[images[i]], prompt.image_plans[images[i]], cache, options);
      });
  return entries;
}

RequestTiles TileCutter::cut_image(const Image& image, const ImagePlan& plan, TileCache& cache,
                                   const GenerationOptions& options) {
  const std::stop_token& stop = options.stop;
  const Gate::Permit permit(image_decoding_, stop);
  const Stopwatch clock;
  const RgbImage pixels = image.decode(stop);
  ++images_decoded_;
  seconds_ += clock.seconds();
  // These tiles must wait for the tower anyway, and taking the device lock would idle its threads.
  if (tower_.is_busy()) {
    SideThreads side(divide_up(model_.pool->threads(), 4), stop);
    return cut_pixels(pixels, plan, cache, options.cache_salt, side.pool);
  }
  const auto device = model_.lock_device(stop);
  return cut_pixels(pixels, plan, cache, options.cache_salt, *model_.pool);
}

RequestTiles TileCutter::cut_pixels(const RgbImage& pixels, const ImagePlan& plan, TileCache& cache,
                                    std::string_view cache_salt, ThreadPool& pool) {
  const Stopwatch clock;
  std::vector<Tile> tiles = model_.tiler->cut(pixels, plan, &pool);
  std::vector<std::string> keys(tiles.size());
  pool.run(static_cast<int>(tiles.size()), [&](int i) { keys[i] = TileCache::key(tiles[i], cache_salt); });
  RequestTiles entries;
  for (std::size_t i = 0; i < tiles.size(); ++i)
    entries.emplace_back(cache, std::move(keys[i]), std::move(tiles[i]));
  seconds_ += clock.seconds();
  return entries;
}

void TileCutter::add_to(ModelStats& stats) const {
  stats.images_decoded = images_decoded_;
  stats.pixel_seconds = seconds_;
}

}  // namespace fovea
