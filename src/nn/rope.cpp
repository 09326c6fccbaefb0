#include "nn/rope.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/task_log.h"

namespace fovea {
namespace {

using RopeAxis = float Position::*;
constexpr std::array<RopeAxis, 3> kRopeAxes{&Position::t, &Position::y, &Position::x};

Position absolute(const Rope& rope, Position position) {
  return rope.counts_from_t ? Position{position.t, position.t + position.y, position.t + position.x}
                            : position;
}

/// A form, and the axis behind each of its four positions.
struct AxisPattern {
  RopeForm form;
  std::array<RopeAxis, 4> axes{&Position::t, &Position::y, &Position::x, &Position::t};
};

/// `axes` has one for each pair.
std::optional<AxisPattern> as_sections(std::span<const RopeAxis> axes) {
  AxisPattern pattern;
  for (std::size_t pair = 0, section = 0; pair < axes.size(); ++pair) {
    if (pair > 0 && axes[pair] != axes[pair - 1] && ++section == pattern.axes.size()) return std::nullopt;
    pattern.axes[section] = axes[pair];
    ++pattern.form.sections[section];
  }
  if (pattern.form.sections[1] > 0) pattern.form.layout = RopeForm::in_sections;
  return pattern;
}

std::optional<AxisPattern> as_interleaved(std::span<const RopeAxis> axes) {
  AxisPattern pattern{{RopeForm::interleaved}};
  for (int i = 0; i < 3; ++i)
    pattern.form.sections[i] = static_cast<int>(std::ranges::count(axes, kRopeAxes[i]));
  for (int pair = 0; pair < std::ssize(axes); ++pair) {
    if (axes[pair] != pattern.axes[pair / 3 < pattern.form.sections[pair % 3] ? pair % 3 : 3])
      return std::nullopt;
  }
  return pattern;
}

/// Null if it follows several. A pair that does not rotate is said to follow t.
RopeAxis axis_of(const Frequency& frequency) {
  if (frequency.y == 0 && frequency.x == 0) return &Position::t;
  if (frequency.t != 0) return nullptr;
  return frequency.x == 0 ? &Position::y : frequency.y == 0 ? &Position::x : nullptr;
}

/// Absent if all are 1. Multiplying by 1 is exact, so a token's result does not depend on its batch.
Tensor upload_query_scales(const Rope& rope, Device& device, std::span<const RopePosition> positions) {
  const auto period = static_cast<float>(rope.query_scale_period);
  const auto is_scaled = [&](const RopePosition& token) { return token.position.t >= period; };
  if (rope.query_scale_beta == 0 || std::ranges::none_of(positions, is_scaled)) return {};
  return device.upload_computed(static_cast<int>(positions.size()), 1, [&](int row, std::span<float> out) {
    const float periods = std::floor(std::max(0.0F, positions[row].position.t) / period);
    out[0] = 1 + rope.query_scale_beta * std::log(1 + periods);
  });
}

}  // namespace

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
      const auto [position, is_long] = positions[row];
      const auto& chosen = is_long && !long_frequencies.empty() ? long_frequencies : frequencies;
      std::ranges::transform(
          chosen, out.begin(), [&, at = absolute(*this, position)](const Frequency& frequency) {
            // In float32, as the models were trained: near position 131,000 double precision gives other
            // angles.
            return function(at.t * frequency.t + at.y * frequency.y + at.x * frequency.x) * magnitude;
          });
    };
    return device.upload_computed(static_cast<int>(positions.size()), static_cast<int>(frequencies.size()),
                                  fill);
  };
  return {table_of([](float angle) { return std::cos(angle); }),
          table_of([](float angle) { return std::sin(angle); }), tables};
}

std::optional<RopeAxes> Rope::axes_for(std::span<const RopePosition> positions) const {
  const auto is_long = [&](const RopePosition& token) { return token.is_long && !long_frequencies.empty(); };
  const auto long_ones = std::ranges::count_if(positions, is_long);
  if (tables > 1 || (long_ones > 0 && long_ones < std::ssize(positions))) return std::nullopt;
  // Text has the same position on every axis, and back ends fuse more around the form with only one.
  const bool is_text = std::ranges::all_of(positions, [&](const RopePosition& token) {
    const auto [t, y, x] = absolute(*this, token.position);
    return t == y && t == x;
  });

  RopeAxes result;
  std::vector<RopeAxis> axes;
  for (const Frequency& frequency : long_ones > 0 ? long_frequencies : frequencies) {
    constexpr float kAtRest = 1e30F;
    const RopeAxis axis = axis_of(frequency);
    if (axis == nullptr) return std::nullopt;
    axes.push_back(is_text ? &Position::t : axis);
    result.divisors.push_back(frequency.*axis == 0 ? kAtRest : 1 / frequency.*axis);
  }
  std::optional<AxisPattern> pattern = as_sections(axes);
  if (!pattern) pattern = as_interleaved(axes);
  if (!pattern) return std::nullopt;
  result.form = pattern->form;
  result.form.magnitude = magnitude;
  for (const RopeAxis axis : std::span(pattern->axes).first(result.form.axes())) {
    for (const RopePosition& token : positions) {
      constexpr float kLargestPosition = 1 << 30;
      const float value = absolute(*this, token.position).*axis;
      if (value != std::floor(value) || std::abs(value) > kLargestPosition) return std::nullopt;
      result.positions.push_back(static_cast<int>(value));
    }
  }
  return result;
}

RopeTables Rope::rotation_for(Device& device, std::span<const RopePosition> positions) const {
  const std::optional<RopeAxes> axes = device.computes_rope_angles() ? axes_for(positions) : std::nullopt;
  RopeTables rotation = axes ? device.upload_rope(*axes) : tables_for(device, positions);
  rotation.query_scales = upload_query_scales(*this, device, positions);
  return rotation;
}

}  // namespace fovea
