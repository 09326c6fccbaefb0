#include "image/resample.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/thread_pool.h"
#include "base/wide_vectors.h"
#include "image/canvas.h"
#include "image/layout.h"

// Both passes are one loop, a weighted sum of lines of bytes, which vectorises along the line.
// The vertical pass's lines are rows. The horizontal pass first turns a band of rows into short columns.

namespace fovea {
namespace {

/// Weights are fixed-point numbers. Pillow's have this many fraction bits, and torchvision's at most as many.
constexpr int kWeightBits = 22;

/// The run of input positions that one output position is a weighted sum of.
struct Taps {
  int first = 0;
  std::span<const std::int32_t> weights;
  int bits = kWeightBits;
  const std::int16_t* short_weights = nullptr;  ///< the same, if they fit; one more may be read
};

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

enum class ResizeStyle : bool { pillow, torchvision };

/// torchvision keeps as many fraction bits as let the largest weight fit in int16.
int fraction_bits(std::span<const double> weights, ResizeStyle style) {
  if (style == ResizeStyle::pillow) return kWeightBits;
  const double largest = std::ranges::max(weights);
  int bits = 0;
  while (bits < kWeightBits && 0.5 + largest * (2 << bits) < (1 << 15)) ++bits;
  return bits;
}

std::int32_t to_fixed_point(double weight, int bits) {
  return static_cast<std::int32_t>(weight * (1 << bits) + std::copysign(0.5, weight));
}

/// The taps of every output position along one axis.
class FilterTaps {
 public:
  FilterTaps(int inputs, int outputs, Filter filter, ResizeStyle style) {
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
      runs_.push_back({first, end - first, exact.size()});
      for (int input = first; input < end; ++input) {
        exact.push_back(kernel.weight((input - centre + 0.5) * narrowing));
      }
      const std::span<double> run = std::span(exact).last(end - first);
      const double total = std::accumulate(run.begin(), run.end(), 0.0);
      for (double& weight : run) weight /= total;
    }
    bits_ = fraction_bits(exact, style);
    weights_.reserve(exact.size());
    for (const double weight : exact) weights_.push_back(to_fixed_point(weight, bits_));
    if (style == ResizeStyle::pillow) return;
    short_weights_.assign(weights_.begin(), weights_.end());
    short_weights_.push_back(0);
  }

  Taps operator[](int output) const {
    const TapRange& run = runs_[output];
    return {run.first, std::span(weights_).subspan(run.offset, run.count), bits_,
            short_weights_.empty() ? nullptr : &short_weights_[run.offset]};
  }

 private:
  struct TapRange {
    int first;
    int count;
    std::size_t offset;  ///< into weights_
  };

  std::vector<TapRange> runs_;
  std::vector<std::int32_t> weights_;
  std::vector<std::int16_t> short_weights_;
  int bits_;
};

// The order of the floating-point operations in this file decides how weights round. Do not simplify it.

constexpr int kBandRows = 32;
constexpr int kBlockBytes = kBandRows * kChannels;  // its sums fill twelve 256-bit registers

[[gnu::always_inline]] inline void blend_block(const std::uint8_t* line, std::ptrdiff_t line_bytes,
                                               const Taps& taps, int bytes, std::uint8_t* __restrict out) {
  const int bits = taps.bits;
  std::int32_t sums[kBlockBytes];
  for (int i = 0; i < bytes; ++i) sums[i] = 1 << (bits - 1);
  for (const std::int32_t weight : taps.weights) {
    for (int i = 0; i < bytes; ++i) sums[i] += line[i] * weight;
    line += line_bytes;
  }
  for (int i = 0; i < bytes; ++i) out[i] = std::min(std::max(sums[i] >> bits, 0), 255);
}

#ifdef __x86_64__
/// With int16 weights one instruction takes two lines, which is three times as fast and which no compiler
/// finds. Returns how many bytes it has done.
[[gnu::target("avx2")]] std::ptrdiff_t blend_in_pairs(const std::uint8_t* lines, std::ptrdiff_t line_bytes,
                                                      const Taps& taps, std::uint8_t* out) {
  constexpr std::ptrdiff_t kStep = sizeof(__m256i);
  const std::ptrdiff_t count = std::ssize(taps.weights);
  const std::int16_t* weights = taps.short_weights;
  const __m256i zero = _mm256_setzero_si256();
  const __m256i half = _mm256_set1_epi32(1 << (taps.bits - 1));
  const __m128i bits = _mm_cvtsi32_si128(taps.bits);
  std::ptrdiff_t done = 0;
  for (; done + kStep <= line_bytes; done += kStep) {
    __m256i sums[] = {half, half, half, half};
    for (std::ptrdiff_t tap = 0; tap < count; tap += 2) {
      const std::uint8_t* line = lines + tap * line_bytes + done;
      const __m256i first = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(line));
      const __m256i second =
          tap + 1 < count ? _mm256_loadu_si256(reinterpret_cast<const __m256i*>(line + line_bytes)) : zero;
      const __m256i pair = _mm256_broadcastd_epi32(_mm_loadu_si32(weights + tap));
      const __m256i low = _mm256_unpacklo_epi8(first, second);
      const __m256i high = _mm256_unpackhi_epi8(first, second);
      const __m256i pixels[] = {_mm256_unpacklo_epi8(low, zero), _mm256_unpackhi_epi8(low, zero),
                                _mm256_unpacklo_epi8(high, zero), _mm256_unpackhi_epi8(high, zero)};
      for (int i = 0; i < 4; ++i) sums[i] = _mm256_add_epi32(sums[i], _mm256_madd_epi16(pixels[i], pair));
    }
    for (__m256i& sum : sums) sum = _mm256_sra_epi32(sum, bits);
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(out + done),
        _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]), _mm256_packs_epi32(sums[2], sums[3])));
  }
  return done;
}
#endif

void blend_lines(const std::uint8_t* lines, std::ptrdiff_t line_bytes, const Taps& taps, std::uint8_t* out) {
  const std::uint8_t* line = lines + taps.first * line_bytes;
  std::ptrdiff_t start = 0;
#ifdef __x86_64__
  if (taps.short_weights != nullptr && __builtin_cpu_supports("avx2"))
    start = blend_in_pairs(line, line_bytes, taps, out);
#endif
  if (start == line_bytes) return;
  // Baseline x86-64 has no 32-bit vector multiply.
  with_wide_vectors([&] {
    std::ptrdiff_t done = start;
    for (; done + kBlockBytes <= line_bytes; done += kBlockBytes)
      blend_block(line + done, line_bytes, taps, kBlockBytes, out + done);
    const auto rest = static_cast<int>((line_bytes - start) % kBlockBytes);
    if (rest > 0) blend_block(line + done, line_bytes, taps, rest, out + done);
  });
}

/// Packs `count` pixels that lie `step` bytes apart.
[[gnu::always_inline]] inline void gather_pixels(const std::uint8_t* source, std::ptrdiff_t step, int count,
                                                 std::uint8_t* out) {
  // Four bytes move in one instruction, and the next pixel overwrites the spare one.
  for (int i = 1; i < count; ++i, source += step, out += kChannels) std::memcpy(out, source, 4);
  std::memcpy(out, source, kChannels);
}

/// Makes the rows of a picture of this size the columns of `out`. It takes a few rows at a time, since long
/// ones can all fall into one set of the cache.
void transpose_pixels(const std::uint8_t* pixels, Size size, std::uint8_t* out) {
  constexpr int kRows = 8;
  const std::ptrdiff_t step = row_bytes(size.width);
  const auto move_rows = [=](int top, int rows) {
    for (int x = 0; x < size.width; ++x)
      gather_pixels(pixels + top * step + row_bytes(x), step, rows,
                    out + x * row_bytes(size.height) + row_bytes(top));
  };
  int top = 0;
  for (; top + kRows <= size.height; top += kRows) move_rows(top, kRows);
  if (top < size.height) move_rows(top, size.height - top);
}

template <typename Body>
void for_each_band(int height, ThreadPool* pool, const Body& body) {
  const int bands = (height + kBandRows - 1) / kBandRows;
  const auto run_band = [&](int band) {
    body(band * kBandRows, std::min(kBandRows, height - band * kBandRows));
  };
  if (pool != nullptr) return pool->run(bands, run_band);
  for (int band = 0; band < bands; ++band) run_band(band);
}

RgbImage resize_width(const RgbImage& image, int width, Filter filter, ResizeStyle style, ThreadPool* pool) {
  const FilterTaps taps(image.size.width, width, filter, style);
  RgbImage result = white_image({width, image.size.height});
  for_each_band(image.size.height, pool, [&](int top, int rows) {
    const std::ptrdiff_t column_bytes = row_bytes(rows);
    std::vector<std::uint8_t> columns(column_bytes * image.size.width);
    std::vector<std::uint8_t> blended(column_bytes * width);
    transpose_pixels(pixel_at(image, 0, top), {image.size.width, rows}, columns.data());
    for (int x = 0; x < width; ++x)
      blend_lines(columns.data(), column_bytes, taps[x], &blended[x * column_bytes]);
    transpose_pixels(blended.data(), {rows, width}, pixel_at(result, 0, top));
  });
  return result;
}

RgbImage resize_height(const RgbImage& image, int height, Filter filter, ResizeStyle style,
                       ThreadPool* pool) {
  const FilterTaps taps(image.size.height, height, filter, style);
  RgbImage result = white_image({image.size.width, height});
  for_each_band(height, pool, [&](int top, int rows) {
    for (int y = top; y < top + rows; ++y) {
      blend_lines(image.pixels.data(), row_bytes(image.size.width), taps[y], pixel_at(result, 0, y));
    }
  });
  return result;
}

/// Each pass rounds to 8 bits, so their order shows in the result. This is the rule of Pillow 13;
/// Pillow 12.3 starts with the height only when it shrinks an image over 100 times as tall as wide.
bool height_goes_first(Size from, Size to) {
  const int rows_lost = from.height - to.height;
  return rows_lost > 0 && rows_lost > 2LL * (from.width - to.width);
}

RgbImage resize_as(ResizeStyle style, const RgbImage& image, Size size, Filter filter, ThreadPool* pool) {
  require_whole(image);
  if (size.width < 1 || size.height < 1) fail("cannot resize an image to {}x{}", size.width, size.height);
  const auto across = [&](const RgbImage& from) {
    return resize_width(from, size.width, filter, style, pool);
  };
  const auto down = [&](const RgbImage& from) {
    return resize_height(from, size.height, filter, style, pool);
  };
  if (size == image.size) return image;
  if (size.height == image.size.height) return across(image);
  if (size.width == image.size.width) return down(image);
  if (style == ResizeStyle::pillow && height_goes_first(image.size, size)) return across(down(image));
  return down(across(image));
}

}  // namespace

RgbImage resize(const RgbImage& image, Size size, Filter filter, ThreadPool* pool) {
  return resize_as(ResizeStyle::pillow, image, size, filter, pool);
}

RgbImage resize_frame(const RgbImage& frame, Size size, Filter filter, ThreadPool* pool) {
  return resize_as(ResizeStyle::torchvision, frame, size, filter, pool);
}

}  // namespace fovea
