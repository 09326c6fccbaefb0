#pragma once

#include <algorithm>
#include <limits>
#include <vector>

namespace fovea::documents::layer {

inline constexpr float kFar = std::numeric_limits<float>::max() / 4;

/// In points. It starts out empty.
struct Area {
  float left = kFar;
  float top = kFar;
  float right = -kFar;
  float bottom = -kFar;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float size() const { return std::max(width(), 0.0F) * std::max(height(), 0.0F); }
  float x() const { return (left + right) / 2; }
  float y() const { return (top + bottom) / 2; }

  void add(const Area& other) {
    *this = {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
             std::max(bottom, other.bottom)};
  }

  Area grown(float by) const { return {left - by, top - by, right + by, bottom + by}; }

  /// Both are negative by the distance if the two are apart.
  float shared_width(const Area& other) const {
    return std::min(right, other.right) - std::max(left, other.left);
  }
  float shared_height(const Area& other) const {
    return std::min(bottom, other.bottom) - std::max(top, other.top);
  }

  bool touches(const Area& other) const { return shared_width(other) >= 0 && shared_height(other) >= 0; }
  bool holds_middle_of(const Area& other) const {
    return other.x() >= left && other.x() <= right && other.y() >= top && other.y() <= bottom;
  }
};

/// 0 if there are no values.
inline float quantile(std::vector<float> values, float share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<float>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace fovea::documents::layer
