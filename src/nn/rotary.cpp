#include "nn/rotary.h"

#include <cmath>

namespace fovea {

std::vector<float> Rotary::geometric_frequencies(double theta, int pairs) {
  std::vector<float> result(pairs);
  for (int i = 0; i < pairs; ++i) {
    result[i] = 1 / std::pow(static_cast<float>(theta), static_cast<float>(i) / static_cast<float>(pairs));
  }
  return result;
}

Rotation Rotary::rotation(Device& device, std::span<const Position> positions) const {
  std::vector<float> cos;
  std::vector<float> sin;
  for (const Position& position : positions) {
    for (const float frequency : frequencies) {
      const float angle = position.t * frequency;
      cos.push_back(std::cos(angle));
      sin.push_back(std::sin(angle));
    }
  }
  const int rows = static_cast<int>(positions.size());
  const int pairs = static_cast<int>(frequencies.size());
  return {device.upload(TensorView::of_floats(cos.data(), rows, pairs)),
          device.upload(TensorView::of_floats(sin.data(), rows, pairs))};
}

}  // namespace fovea
