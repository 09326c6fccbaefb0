#include "documents/folder/run_progress.h"

#include <algorithm>
#include <cmath>

namespace fovea::documents {
namespace {

// Where a typical page stands, as a share of its time, when each stage ends.
constexpr double kShareAfterTiles = 0.5;
constexpr double kShareAfterPrompt = 0.65;
constexpr double kTypicalPageTokens = 1000;

double share_before_writing(const Progress& progress) {
  const double part = static_cast<double>(progress.done) / std::max(progress.total, 1);
  if (progress.stage == Progress::Stage::encoding_tiles) return part * kShareAfterTiles;
  return progress.done == 0 ? 0 : std::lerp(kShareAfterTiles, kShareAfterPrompt, part);
}

}  // namespace

RunProgress::Snapshot RunProgress::snapshot() const {
  const std::lock_guard lock(mutex_);
  double in_flight = 0;
  for (const auto& [page, flight] : flights_) in_flight += flight.share;
  const std::int64_t total = std::max(total_, done_ + std::ssize(flights_));  // a file may have grown
  return {.done = done_,
          .total = total,
          .is_total_final = counted_ == is_counted_.size(),
          .read = static_cast<double>(read_) + in_flight,
          .left = static_cast<double>(total - done_) - in_flight};
}

void RunProgress::count(std::size_t input, std::size_t pages) {
  const std::lock_guard lock(mutex_);
  if (is_counted_[input]) return;
  is_counted_[input] = true;
  ++counted_;
  total_ += static_cast<std::int64_t>(pages);
}

bool RunProgress::is_counted(std::size_t input) const {
  const std::lock_guard lock(mutex_);
  return is_counted_[input];
}

PageEvents RunProgress::follow(PageKey page) {
  const auto on_progress = [this, page](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    advance(page, share_before_writing(progress));
  };
  const auto on_token = [this, page](int tokens) {
    const std::lock_guard lock(mutex_);
    const double usual = (kTypicalPageTokens + static_cast<double>(tokens_)) / static_cast<double>(1 + read_);
    flights_[page].tokens = tokens;
    // The end is never reached, so a long page keeps moving.
    advance(page, std::lerp(kShareAfterPrompt, 1.0, std::tanh(tokens / usual)));
  };
  return {.on_progress = on_progress, .on_token = on_token};
}

void RunProgress::end(PageKey page) {
  const std::lock_guard lock(mutex_);
  ++done_;
  if (const auto flight = flights_.extract(page)) {
    ++read_;
    tokens_ += flight.mapped().tokens;
  }
}

void RunProgress::advance(PageKey page, double share) {
  Flight& flight = flights_[page];
  flight.share = std::max(flight.share, share);  // a second attempt starts from nothing
}

}  // namespace fovea::documents
