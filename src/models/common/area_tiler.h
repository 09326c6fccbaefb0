#pragma once

#include "checkpoint/config.h"
#include "image/resample.h"
#include "models/tiler.h"

namespace fovea {

inline constexpr int kMostAreaTokens = 65536;

/// Of one picture.
struct AreaLimits {
  double fewest_pixels;
  double most_pixels;
};

/// `min_pixels` and `max_pixels`, or else the keys of `size`, which despite their names are areas too. Those
/// keys and `usual` count each pixel `frames` times.
AreaLimits read_area_limits(const Config& image_settings, AreaLimits usual, int frames = 1);

/// One of those limits.
double read_area(const Config& settings, const char* key, const char* size_key, double fallback,
                 int frames = 1);

/// Scales both sides until the shorter is `unit`, and truncates them, so it can come out a pixel under.
std::pair<double, double> truncated_sliver(double width, double height, int unit);

/// The size that a picture is taken to have if a side is shorter than `unit`. It may exceed an int.
using SliverRule = std::pair<double, double> (*)(double width, double height, int unit);

/// The picture's size after `enlarge_sliver`, which may be null. Fails if it is too thin.
Size usable_size(Size image, int unit, SliverRule enlarge_sliver);

/// The picture is one tile, whose area has limits. Detail 1 has the default budget, and 2 the makers' limit.
class AreaTiler : public Tiler {
 public:
  /// A token covers `unit` pixels on a side.
  AreaTiler(int unit, AreaLimits limits, const Config& image_settings, SliverRule enlarge_sliver = nullptr);

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override;

 protected:
  DetailRange detail_range() const override { return {1, 2, true}; }
  ImagePlan plan_at(Size image, int detail) const override;
  void raise_to(int tokens, Size image, DetailLevel& step) const override;
  void lower_to(int tokens, Size image, DetailLevel& step) const override;

 private:
  double area_of(int tokens) const { return static_cast<double>(tokens) * unit_ * unit_; }
  Size grid_within(Size image, double fewest, double most) const;
  ImagePlan plan_of(Size grid) const;

  int unit_;
  double most_pixels_;
  double fewest_pixels_;
  Filter filter_;
  SliverRule enlarge_sliver_;
};

}  // namespace fovea
