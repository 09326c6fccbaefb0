#include "models/common/grid_rope.h"

#include <algorithm>

#include "models/common/rope_settings.h"

namespace fovea {

void assign_mrope_axes(const Config& scaling, const std::vector<int>& sections, bool is_interleaved,
                       Rope& rope) {
  const auto pairs = std::ssize(rope.frequencies);
  if (sections.size() != 3 || std::ranges::min(sections) < 0 ||
      (!is_interleaved && std::int64_t{sections[0]} + sections[1] + sections[2] != pairs)) {
    scaling.reject("mrope_section", "must be three numbers that add up to half of a head");
  }
  for (int pair = 0; pair < pairs; ++pair) {
    int axis = pair < sections[0] ? 0 : pair - std::int64_t{sections[0]} < sections[1] ? 1 : 2;
    if (is_interleaved) axis = pair / 3 < sections[pair % 3] ? pair % 3 : 0;
    Frequency& frequency = rope.frequencies[pair];
    if (axis > 0) std::swap(frequency.t, axis == 1 ? frequency.y : frequency.x);
  }
  rope.counts_from_t = true;
}

void spread_over_grid(std::span<RowLayout> rows, int run_length, const ImagePlan& image) {
  const int saved = run_length - std::max(image.grid.width, image.grid.height);
  for (int i = 0; i < run_length; ++i) {
    const int y = i / image.grid.width;
    rows[i].position = {rows[0].position.t, static_cast<float>(y), static_cast<float>(i % image.grid.width)};
  }
  for (RowLayout& row : rows.subspan(run_length)) row.position.t -= static_cast<float>(saved);
}

Rope read_axial_rope(const Config& vision, std::string_view heads_key, int head_size) {
  if (head_size % 4 != 0) vision.reject(heads_key, "must leave heads of a multiple of 4");
  const std::vector<Frequency> half =
      geometric_frequencies(read_rope_theta(vision, rope_scaling(vision)), head_size / 4);
  Rope rope;
  for (const Frequency& frequency : half) rope.frequencies.push_back({.y = frequency.t});
  for (const Frequency& frequency : half) rope.frequencies.push_back({.x = frequency.t});
  return rope;
}

}  // namespace fovea
