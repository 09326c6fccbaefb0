#include "engine/media/tile_cutter.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <future>

#include "base/error.h"
#include "base/numbers.h"
#include "device/gpu.h"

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

/// A request's images, as other threads cut them.
class ImageHandover {
 public:
  explicit ImageHandover(std::size_t count) : images_(count) {}

  /// `image` is null if it could not be cut.
  void put(std::size_t index, SharedImage image) {
    const std::lock_guard lock(mutex_);
    has_failed_ |= !image;
    images_[index] = std::move(image);
    while (ready_ < images_.size() && images_[ready_]) ++ready_;
    changed_.notify_all();
  }

  /// Waits for an image, and gives those that are ready from it on. None once all are, or one has failed.
  std::span<const SharedImage> wait_for(std::size_t index) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return has_failed_ || ready_ > index; });
    if (has_failed_ || ready_ == images_.size()) return {};
    return std::span(images_).subspan(index, ready_ - index);
  }

  std::vector<SharedImage> take() { return std::move(images_); }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<SharedImage> images_;
  std::size_t ready_ = 0;  ///< the first this many no longer change
  bool has_failed_ = false;
};

}  // namespace

bool has_tower_on_gpu(const LoadedModel& model) {
  return model.tiler && dynamic_cast<const Gpu*>(model.image_device.get()) != nullptr;
}

TileCutter::TileCutter(const LoadedModel& model, const ChunkQueue& tower)
    : model_(model),
      tower_(tower),
      most_at_once_(images_at_once(*model.pool)),
      image_decoding_(most_at_once_),
      clip_decoding_(most_at_once_) {}

std::vector<SharedImage> TileCutter::cut(const PlannedPrompt& prompt, std::span<const int> images,
                                         const std::shared_ptr<TileCache>& cache,
                                         const GenerationOptions& options, const Meanwhile& meanwhile) {
  ImageHandover handover(images.size());
  std::stop_source source;
  const std::stop_callback pass_on(options.stop, [&] { source.request_stop(); });
  const auto cut_all = [&] {
    for_each_at_once(
        static_cast<int>(images.size()), std::min(most_at_once_, model_.pool->threads()), [&](int i) {
          try {
            handover.put(
                i, cut_image(std::get<Image>(prompt.images[images[i]]), prompt.image_plans[images[i]], cache,
                             options.cache_salt, source.get_token()));
          } catch (...) {
            handover.put(i, nullptr);
            throw;
          }
        });
  };
  // If no thread can be started, the work is deferred too.
  constexpr auto kLater = std::launch::deferred;
  std::future<void> cutting =
      std::async(meanwhile && images.size() > 1 ? std::launch::async | kLater : kLater, cut_all);
  try {
    for (std::size_t i = 0; cutting.wait_for(std::chrono::seconds(0)) == std::future_status::timeout; ++i) {
      const std::span<const SharedImage> ready = handover.wait_for(i);
      if (ready.empty()) break;
      meanwhile(ready);
    }
  } catch (...) {
    source.request_stop();
    throw;
  }
  cutting.get();
  return handover.take();
}

SharedImage TileCutter::cut_image(const Image& image, const ImagePlan& plan,
                                  const std::shared_ptr<TileCache>& cache, std::string_view cache_salt,
                                  const std::stop_token& stop) {
  const Gate::Permit permit(image_decoding_, stop);
  const Stopwatch clock;
  const RgbImage pixels = image.decode(stop);
  ++images_decoded_;
  seconds_ += clock.seconds();
  SharedImage cut;
  with_threads(stop, [&](ThreadPool& pool) { cut = cut_pixels(pixels, plan, cache, cache_salt, pool); });
  return cut;
}

void TileCutter::with_threads(const std::stop_token& stop,
                              const std::function<void(ThreadPool&)>& work) const {
  // Taking the device lock would idle a GPU, or the threads of a tower that these tiles must wait for anyway.
  if (const bool uses_gpu = has_tower_on_gpu(model_); uses_gpu || tower_.is_busy()) {
    SideThreads side(divide_up(model_.pool->threads(), uses_gpu ? 2 : 4), stop);
    return work(side.pool);
  }
  const auto device = model_.lock_device(stop);
  work(*model_.pool);
}

SharedImage TileCutter::cut_pixels(const RgbImage& pixels, const ImagePlan& plan,
                                   const std::shared_ptr<TileCache>& cache, std::string_view cache_salt,
                                   ThreadPool& pool) {
  const Stopwatch clock;
  std::vector<Tile> tiles = model_.tiler->cut(pixels, plan, &pool);
  std::vector<std::string> keys(tiles.size());
  pool.run(static_cast<int>(tiles.size()), [&](int i) { keys[i] = TileCache::key(tiles[i], cache_salt); });
  SharedImage image = std::make_shared<CutImage>();
  image->cache = cache;
  for (std::size_t i = 0; i < tiles.size(); ++i)
    image->tiles.emplace_back(*cache, std::move(keys[i]), std::move(tiles[i]));
  seconds_ += clock.seconds();
  return image;
}

void TileCutter::add_to(ModelStats& stats) const {
  stats.images_decoded = images_decoded_;
  stats.frames_decoded = frames_decoded_;
  stats.pixel_seconds = seconds_;
}

}  // namespace fovea
