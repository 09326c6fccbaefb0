// The part of TileCutter that reads clips.

#include <algorithm>
#include <condition_variable>
#include <future>
#include <utility>

#include "base/error.h"
#include "engine/media/tile_cutter.h"

namespace fovea {
namespace {

/// A queue of one, from the thread that cuts to the one that encodes.
class ClipHandover {
 public:
  void put(SharedImage tiles, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return !waiting_; })) throw Cancelled();
    waiting_ = std::move(tiles);
    changed_.notify_all();
  }

  void close(bool has_failed) {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    if (has_failed) waiting_.reset();
    changed_.notify_all();
  }

  /// Null once no more will come.
  SharedImage take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_ || is_closed_; });
    changed_.notify_all();
    return std::exchange(waiting_, nullptr);
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  SharedImage waiting_;
  bool is_closed_ = false;
};

}  // namespace

void TileCutter::cut_clip(const PlannedClip& clip, std::span<const int> tiles, int at_once,
                          const std::shared_ptr<TileCache>& cache, const GenerationOptions& options,
                          const std::function<void(SharedImage)>& on_tiles) {
  ClipHandover handover;
  std::stop_source source;
  const std::stop_callback pass_on(options.stop, [&] { source.request_stop(); });
  const auto cut_all = [&] {
    const std::stop_token stop = source.get_token();
    const Gate::Permit permit(clip_decoding_, stop);
    SharedImage group;
    cut_frames(clip, tiles, stop, [&](Tile tile) {
      if (!group) group = std::make_shared<CutImage>(CutImage{cache});
      std::string key = TileCache::key(tile, options.cache_salt);
      group->tiles.emplace_back(*cache, std::move(key), std::move(tile));
      if (std::ssize(group->tiles) == at_once) handover.put(std::exchange(group, nullptr), stop);
    });
    if (group) handover.put(std::move(group), stop);
  };
  std::future<void> cutting = std::async(std::launch::async, [&] {
    try {
      cut_all();
    } catch (...) {
      handover.close(true);
      throw;
    }
    handover.close(false);
  });
  try {
    while (SharedImage group = handover.take()) on_tiles(std::move(group));
  } catch (...) {
    source.request_stop();
    throw;
  }
  cutting.get();
}

void TileCutter::cut_frames(const PlannedClip& clip, std::span<const int> tiles, const std::stop_token& stop,
                            const std::function<void(Tile)>& on_tile) {
  const VideoPlan& plan = clip.plan;
  const VideoTiler& tiler = model_.video.tiler(clip.video.name());
  std::vector<int> frames;
  for (const int index : tiles) std::ranges::copy(plan.frames_of(index), std::back_inserter(frames));

  const Tile blank{.size = plan.frame_size(), .frames = 0};
  Tile tile = blank;
  RgbImage previous;
  RgbImage resampled;
  Stopwatch clock;
  const auto add_frame = [&](RgbImage frame) {
    ++frames_decoded_;
    seconds_ += clock.seconds();
    // The tile cache spares a still scene the tower, so resampling would be most of its cost.
    if (frame.pixels != previous.pixels) {
      previous = std::move(frame);
      with_threads(stop, [&](ThreadPool& pool) {
        const Stopwatch resampling;
        resampled = tiler.resample(previous, plan.tile, &pool);
        seconds_ += resampling.seconds();
      });
    }
    tile.bytes.insert(tile.bytes.end(), resampled.pixels.begin(), resampled.pixels.end());
    if (++tile.frames == plan.frames_per_tile) on_tile(std::exchange(tile, blank));
    clock = {};
  };
  clip.video.decode(frames, add_frame, stop);
}

}  // namespace fovea
