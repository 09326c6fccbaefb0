#include "device/cpu/input_scales.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <mutex>

#include "base/numbers.h"

namespace fovea::cpu {
namespace {

constexpr int kSampledRows = 64;
constexpr int kRowsPerTask = 512;
constexpr float kSmallRatio = 1.0F / 8;
constexpr float kSmallestRatio = 0x1p-24F;

void raise_to(std::vector<float>& peaks, const std::vector<float>& values) {
  std::ranges::transform(peaks, values, peaks.begin(),
                         [](float peak, float value) { return std::max(peak, std::abs(value)); });
}

/// The largest magnitude in each column, over about `rows` rows of each part. A maximum is the same in any
/// order.
std::vector<float> column_peaks(ThreadPool& pool, std::span<const TensorView> parts, int rows) {
  std::vector<float> peaks(parts.front().columns);
  std::mutex mutex;
  for (const TensorView& part : parts) {
    const int step = divide_up(part.rows, std::min(rows, part.rows));
    const TensorView chosen = part.slice_rows(0, divide_up(part.rows, step), step);
    pool.run(divide_up(chosen.rows, kRowsPerTask), [&](int task) {
      const TensorView share =
          chosen.slice_rows(task * kRowsPerTask, std::min(kRowsPerTask, chosen.rows - task * kRowsPerTask));
      std::vector<float> row(peaks.size());
      std::vector<float> own(peaks.size());
      for (int i = 0; i < share.rows; ++i) {
        share.read_row(i, row.data());
        raise_to(own, row);
      }
      share.release_pages();
      const std::lock_guard lock(mutex);
      raise_to(peaks, own);
    });
  }
  return peaks;
}

std::vector<float> scales_for(std::vector<float> peaks) {
  std::vector<float> sorted = peaks;
  const auto median = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, median);
  if (*median == 0 || !std::isfinite(*median)) return {};
  bool any = false;
  for (float& peak : peaks) {
    const float ratio = std::max(peak / *median, kSmallestRatio);
    peak = ratio < kSmallRatio ? std::exp2(std::round(std::log2(ratio))) : 1;
    any = any || ratio < kSmallRatio;
  }
  return any ? peaks : std::vector<float>();
}

}  // namespace

std::vector<float> find_input_scales(ThreadPool& pool, std::span<const TensorView> parts) {
  // A sample clears most matrices. The scales themselves come from every row, so that none makes a weight
  // huge.
  if (scales_for(column_peaks(pool, parts, kSampledRows)).empty()) return {};
  return scales_for(column_peaks(pool, parts, INT_MAX));
}

}  // namespace fovea::cpu
