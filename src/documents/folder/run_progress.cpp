#include "documents/folder/run_progress.h"

#include <algorithm>
#include <cmath>

#include "documents/folder/input.h"

namespace fovea::documents {
namespace {

// The share of a typical page's time that has passed when image encoding and prefill end.
constexpr double kShareAfterTiles = 0.5;
constexpr double kShareAfterPrefill = 0.65;
constexpr double kTypicalPageTokens = 1000;

double share_before_decode(const Progress& progress) {
  const double part = static_cast<double>(progress.done) / std::max(progress.total, 1);
  if (progress.stage == Progress::Stage::encoding_tiles) return part * kShareAfterTiles;
  return progress.done == 0 ? 0 : std::lerp(kShareAfterTiles, kShareAfterPrefill, part);
}

}  // namespace

JobProgress ProgressTracker::snapshot() const {
  const std::lock_guard lock(mutex_);
  double in_flight = 0;
  for (const auto& [page, flight] : in_flight_) in_flight += flight.share;
  const std::int64_t total = std::max(total_, done_ + std::ssize(in_flight_));  // a file may have grown
  return {.done = done_,
          .total = total,
          .is_total_final = counted_ == is_counted_.size(),
          .read = static_cast<double>(read_) + in_flight,
          .left = static_cast<double>(total - done_) - in_flight};
}

void ProgressTracker::count(std::size_t input, std::size_t pages) {
  const std::lock_guard lock(mutex_);
  if (is_counted_[input]) return;
  is_counted_[input] = true;
  ++counted_;
  total_ += static_cast<std::int64_t>(pages);
}

bool ProgressTracker::is_counted(std::size_t input) const {
  const std::lock_guard lock(mutex_);
  return is_counted_[input];
}

PageEvents ProgressTracker::follow(PageKey page) {
  const auto on_progress = [this, page](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    advance(page, share_before_decode(progress));
  };
  const auto on_token = [this, page](int tokens) {
    const std::lock_guard lock(mutex_);
    const double usual = (kTypicalPageTokens + static_cast<double>(tokens_)) / static_cast<double>(1 + read_);
    in_flight_[page].tokens = tokens;
    // tanh never reaches 1, so the bar keeps moving on a long page.
    advance(page, std::lerp(kShareAfterPrefill, 1.0, std::tanh(tokens / usual)));
  };
  return {.on_progress = on_progress, .on_token = on_token};
}

void ProgressTracker::end(PageKey page) {
  const std::lock_guard lock(mutex_);
  ++done_;
  if (const auto flight = in_flight_.extract(page)) {
    ++read_;
    tokens_ += flight.mapped().tokens;
  }
}

void ProgressTracker::advance(PageKey page, double share) {
  PageProgress& flight = in_flight_[page];
  flight.share = std::max(flight.share, share);  // a second attempt starts from nothing
}

void count_pages_ahead(std::span<const JobInput> inputs, const JobOptions& options, ProgressTracker& progress,
                       const std::stop_token& stop, bool reads_video) {
  for (std::size_t i = 0; i < inputs.size() && !stop.stop_requested(); ++i) {
    if (progress.is_counted(i)) continue;
    try {
      const bool is_clip = reads_video && looks_like_video(inputs[i]);
      progress.count(
          i, is_clip
                 ? 1
                 : chosen_pages(inputs[i], options.pages, open_input(inputs[i], options.open, stop)).size());
    } catch (const std::exception&) {
      progress.count(i, 0);  // the run will come to it, and say why
    }
  }
}

}  // namespace fovea::documents
