#include "nn/rope.h"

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
  std::vector<float> cos;
  std::vector<float> sin;
  for (auto* table : {&cos, &sin}) table->reserve(positions.size() * frequencies.size());
  for (auto [position, is_long] : positions) {
    if (counts_from_t) position = {position.t, position.t + position.y, position.t + position.x};
    for (const Frequency& frequency : is_long && !long_frequencies.empty() ? long_frequencies : frequencies) {
      // In float32, as the models were trained: near position 131,000 double precision gives other angles.
      const float angle = position.t * frequency.t + position.y * frequency.y + position.x * frequency.x;
      cos.push_back(std::cos(angle) * magnitude);
      sin.push_back(std::sin(angle) * magnitude);
    }
  }
  const auto upload = [&](const std::vector<float>& table) {
    return device.upload(TensorView::of_floats(table.data(), static_cast<int>(positions.size()),
                                               static_cast<int>(frequencies.size())));
  };
  return {upload(cos), upload(sin), tables};
}

}  // namespace fovea
