#include "documents/scan/steps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "image/canvas.h"
#include "image/layout.h"

namespace fovea::documents {
namespace {

Point pixel_middle(int x, int y, Size size) {
  return {(x + 0.5F) / static_cast<float>(size.width), (y + 0.5F) / static_cast<float>(size.height)};
}

/// The median of each channel.
std::array<std::uint8_t, 3> paper_colour(const RgbImage& page, const std::function<bool(Point)>& counts) {
  const auto [width, height] = page.size;
  std::array<std::uint8_t, 3> colour{};
  for (int channel = 0; channel < 3; ++channel) {
    std::vector<std::uint8_t> levels = {255};
    for (int i = 0; i < width * height; i += 101) {
      if (!counts || counts(pixel_middle(i % width, i / width, page.size)))
        levels.push_back(pixel_at(page, i % width, i / width)[channel]);
    }
    const auto median = levels.begin() + std::ssize(levels) / 2;
    std::ranges::nth_element(levels, median);
    colour[channel] = *median;
  }
  return colour;
}

/// Catmull-Rom interpolation, which keeps thin strokes sharper than Leptonica's bilinear rotation does.
class CubicSampler {
 public:
  explicit CubicSampler(const RgbImage& image) : image_(image) {
    for (int phase = 0; phase < kPhases; ++phase) {
      const double t = static_cast<double>(phase) / kPhases;
      const auto fixed = [](double weight) { return std::llround(weight * kOne); };
      const std::int64_t first = fixed(((2 - t) * t - 1) * t / 2),
                         third = fixed(((4 - 3 * t) * t + 1) * t / 2), fourth = fixed((t - 1) * t * t / 2);
      weights_[phase] = {first, kOne - first - third - fourth, third, fourth};
    }
  }

  /// False if the point lies outside the image.
  bool sample(double x, double y, std::uint8_t* out) const {
    const auto [width, height] = image_.size;
    if (x < -0.5 || y < -0.5 || x > width - 0.5 || y > height - 0.5) return false;
    // Counted from two pixels before the image, to stay positive.
    const auto fine_x = static_cast<unsigned>((x + 2) * kPhases + 0.5),
               fine_y = static_cast<unsigned>((y + 2) * kPhases + 0.5);
    const int left = static_cast<int>(fine_x / kPhases) - 3, top = static_cast<int>(fine_y / kPhases) - 3;
    std::array<int, 4> columns;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) columns[i] = 3 * std::clamp(left + i, 0, width - 1);

    std::int64_t sums = kBias;
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      const std::uint8_t* row = pixel_at(image_, 0, std::clamp(top + j, 0, height - 1));
      const CubicWeights& across = weights_[fine_x % kPhases];
      sums += weights_[fine_y % kPhases][j] *
              (across[0] * in_lanes(row + columns[0]) + across[1] * in_lanes(row + columns[1]) +
               across[2] * in_lanes(row + columns[2]) + across[3] * in_lanes(row + columns[3]));
    }
    for (int channel = 0; channel < 3; ++channel, sums >>= kLaneBits) {
      out[channel] = std::clamp<int>((sums & ((1 << kLaneBits) - 1)) / (kOne * kOne) - kHeadroom, 0, 255);
    }
    return true;
  }

 private:
  using CubicWeights = std::array<std::int64_t, 4>;

  // One integer sums all three channels. Each lane is lifted, since the filter overshoots by up to 72 levels.
  static constexpr int kPhases = 32, kLaneBits = 21, kHeadroom = 128;
  static constexpr std::int64_t kOne = 64;
  static constexpr std::int64_t kBias =
      (kHeadroom * kOne * kOne + kOne * kOne / 2) * (1 + (1LL << kLaneBits) + (1LL << 2 * kLaneBits));

  static std::int64_t in_lanes(const std::uint8_t* pixel) {
    return pixel[0] | std::int64_t{pixel[1]} << kLaneBits | std::int64_t{pixel[2]} << 2 * kLaneBits;
  }

  const RgbImage& image_;
  std::array<CubicWeights, kPhases> weights_;
};

}  // namespace

RgbImage turned(RgbImage page, int turn) {
  if (turn == 0) return page;
  using enum Orientation;
  return reorient(std::move(page), turn == 90 ? turn_right : turn == 180 ? half_turn : turn_left);
}

RgbImage projected(const RgbImage& page, const Projection& projection, Size canvas,
                   const std::function<bool(Point)>& keeps) {
  const std::array<std::uint8_t, 3> paper = paper_colour(page, keeps);
  const CubicSampler sampler(page);
  RgbImage result = white_image(canvas);
  std::uint8_t* out = result.pixels.data();
  for (int row = 0; row < canvas.height; ++row) {
    for (int column = 0; column < canvas.width; ++column, out += 3) {
      const Point from = projection(pixel_middle(column, row, canvas));
      if ((keeps && !keeps(from)) ||
          !sampler.sample(from.x * page.size.width - 0.5, from.y * page.size.height - 0.5, out)) {
        std::ranges::copy(paper, out);
      }
    }
  }
  return result;
}

Corners unrotated_corners(Size page, float degrees, Size canvas) {
  const double angle = degrees * std::numbers::pi / 180, cosine = std::cos(angle), sine = std::sin(angle);
  Corners corners = corners_of(kWholePage);
  for (Point& corner : corners) {
    const double x = (corner.x - 0.5) * canvas.width, y = (corner.y - 0.5) * canvas.height;
    corner = {static_cast<float>(0.5 + (x * cosine + y * sine) / page.width),
              static_cast<float>(0.5 + (y * cosine - x * sine) / page.height)};
  }
  return corners;
}

}  // namespace fovea::documents
