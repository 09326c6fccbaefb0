#include "server/common/reply/normalize.h"

#include <algorithm>
#include <cmath>

namespace fovea::server {

void normalize(std::vector<float>& values, int norm) {
  constexpr double kLargestScaledValue = 32760;  // llama-server fills the range of an int16
  double largest = 0;
  for (const float value : values) largest = std::max<double>(largest, std::abs(value));
  if (norm == kNoNorm || largest == 0) return;
  double length = largest / kLargestScaledValue;
  if (norm != kLargestValueNorm) {
    double sum = 0;  // of shares of the largest, so that no power overflows
    for (const float value : values) sum += std::pow(std::abs(value) / largest, norm);
    length = largest * std::pow(sum, 1.0 / norm);
  }
  for (float& value : values) value = static_cast<float>(value / length);
}

}  // namespace fovea::server
