#include "nn/rope.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/task_log.h"

namespace fovea {

std::vector<Frequency> geometric_frequencies(double theta, int pairs, std::span<const double> factors) {
  std::vector<Frequency> result(pairs);
  for (int i = 0; i < pairs; ++i) {
    const float period =
        std::pow(static_cast<float>(theta), static_cast<float>(i) / static_cast<float>(pairs));
    result[i].t = 1 / (factors.empty() ? period : static_cast<float>(factors[i]) * period);
  }
  return result;
}

RopeTables Rope::tables_for(Device& device, std::span<const RopePosition> positions) const {
  const TaskLog::Operation operation("rope tables");
  const auto table_of = [&](auto function) {
    const auto fill = [&](int row, std::span<float> out) {
      auto [position, is_long] = positions[row];
      if (counts_from_t) position = {position.t, position.t + position.y, position.t + position.x};
      const auto& chosen = is_long && !long_frequencies.empty() ? long_frequencies : frequencies;
      std::ranges::transform(chosen, out.begin(), [&, at = position](const Frequency& frequency) {
        // In float32, as the models were trained: near position 131,000 double precision gives other angles.
        return function(at.t * frequency.t + at.y * frequency.y + at.x * frequency.x) * magnitude;
      });
    };
    return device.upload_computed(static_cast<int>(positions.size()), static_cast<int>(frequencies.size()),
                                  fill);
  };
  return {table_of([](float angle) { return std::cos(angle); }),
          table_of([](float angle) { return std::sin(angle); }), tables};
}

}  // namespace fovea
