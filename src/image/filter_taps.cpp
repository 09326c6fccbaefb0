#include "image/filter_taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.h"

// The order of the floating-point operations in this file decides how weights round. Do not simplify it.

namespace fovea {
namespace {

double triangle(double distance) {
  return std::max(0.0, 1.0 - std::abs(distance));
}

double catmull_rom(double distance) {
  const double d = std::abs(distance);
  if (d >= 2) return 0;
  return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : -0.5 * (((d - 5) * d + 8) * d - 4);
}

double sinc(double x) {
  const double angle = x * std::numbers::pi;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

double lanczos3(double distance) {
  return distance < -3 || distance >= 3 ? 0 : sinc(distance) * sinc(distance / 3);
}

struct FilterKernel {
  double (*weight)(double distance);
  double radius;
};

FilterKernel kernel_of(Filter filter) {
  switch (filter) {
    case Filter::bilinear:
      return {triangle, 1};
    case Filter::bicubic:
      return {catmull_rom, 2};
    case Filter::lanczos:
      return {lanczos3, 3};
  }
  fail("resampling filter {} is not supported: use 1 (Lanczos), 2 (bilinear) or 3 (bicubic)",
       static_cast<int>(filter));
}

std::int32_t to_fixed_point(double weight) {
  return static_cast<std::int32_t>(weight * (1 << kWeightBits) + std::copysign(0.5, weight));
}

}  // namespace

FilterTaps::FilterTaps(int inputs, int outputs, Filter filter) {
  const FilterKernel kernel = kernel_of(filter);
  const double step = static_cast<double>(inputs) / outputs;
  const double widening = std::max(step, 1.0);  // antialiases when shrinking
  const double narrowing = 1 / widening;
  const double reach = kernel.radius * widening;

  std::vector<double> exact;
  for (int output = 0; output < outputs; ++output) {
    const double centre = (output + 0.5) * step;
    const int first = std::max(0, static_cast<int>(centre - reach + 0.5));
    const int end = std::min(inputs, static_cast<int>(centre + reach + 0.5));
    exact.clear();
    for (int input = first; input < end; ++input) {
      exact.push_back(kernel.weight((input - centre + 0.5) * narrowing));
    }
    const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
    runs_.push_back({first, end - first, weights_.size()});
    for (const double weight : exact) weights_.push_back(to_fixed_point(weight / total));
  }
}

}  // namespace fovea
