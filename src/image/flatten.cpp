#include "image/flatten.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/huge_pages.h"
#include "image/layout.h"

namespace fovea {
namespace {

/// Moves a pixel's colours to one row and its alpha to another.
template <int kColours>
void split_alpha(const std::uint8_t* row, int width, std::uint8_t* colours, std::uint8_t* alpha) {
  for (int x = 0; x < width; ++x) {
    for (int i = 0; i < kColours; ++i) *colours++ = *row++;
    alpha[x] = *row++;
  }
}

}  // namespace

RgbImage Flattener::flatten(const std::function<void(Flattener&)>& read, const std::stop_token& stop) {
  constexpr int kMostPasses = 3;  // one finds the depth, and the next the background
  Choices choices;
  for (int pass = 1;; ++pass) {
    Flattener flattener(choices, stop);
    read(flattener);
    const Choices best = flattener.best_choices();
    if (best == choices || pass == kMostPasses) return std::move(flattener.result_);
    choices = best;
  }
}

void Flattener::start(Size size, SampleLayout layout, const ColourSpace& space) {
  throw_if_stopped(stop_);
  layout_ = layout;
  if (const auto encoding = hdr_encoding(space)) {
    tone_map_.emplace(*encoding);
    if (layout_.bits == 0) layout_.bits = 16;  // most of an HDR signal's range is for highlights
  } else {
    transform_ = transform_to_srgb(layout.model, space);
  }
  result_.size = size;
  // Grown row by row: a header that promises more than the file holds then costs no memory.
  reserve_in_huge_pages(result_.pixels, image_bytes(size));
  const auto width = static_cast<std::size_t>(size.width);
  narrow_.resize(width * layout.samples());
  colours_.resize(width * colour_count(layout.model));
  alpha_.resize(width);
}

void Flattener::add_row(const void* row) {
  throw_if_stopped(stop_);
  const std::size_t done = result_.pixels.size();
  result_.pixels.resize(done + row_bytes(result_.size.width));
  std::uint8_t* rgb = &result_.pixels[done];

  const std::uint8_t* colours =
      colours_of(layout_.sixteen_bit ? narrowed(static_cast<const std::uint16_t*>(row))
                                     : static_cast<const std::uint8_t*>(row));
  if (tone_map_) {
    tone_map(row, rgb);
  } else {
    transform_(colours, result_.size.width, rgb);
  }
  if (layout_.alpha != Alpha::none) composite(rgb);
}

Flattener::Choices Flattener::best_choices() const {
  if (const int bits = bits_in_use(); bits != choices_.bits) return {.bits = bits};
  return {choices_.bits, background_.level()};
}

/// Scanners and cameras store 10, 12 or 14 bits in 16 without saying so. Read as 16 bits, they would be
/// nearly black.
int Flattener::bits_in_use() const {
  if (is_widened_) return 16;
  const auto wider_than = [&](int bits) {
    return std::reduce(colours_by_bit_width_.begin() + bits + 1, colours_by_bit_width_.end());
  };
  const std::uint64_t hot_pixels = wider_than(-1) / 10'000;
  int bits = 8;
  while (wider_than(bits) > hot_pixels || (!is_opaque_ && largest_alpha_ >> bits != 0)) bits += 2;
  return bits;
}

void Flattener::note_range(const std::uint16_t* row) {
  const int colours = colour_count(layout_.model);
  for (int x = 0; x < result_.size.width; ++x) {
    for (int i = 0; i < colours; ++i) {
      const unsigned sample = *row++;
      ++colours_by_bit_width_[std::bit_width(sample)];
      is_widened_ = is_widened_ && (sample % 256 == 0 || sample % 257 == 0);
    }
    if (layout_.alpha == Alpha::none) continue;
    largest_alpha_ = std::max<unsigned>(largest_alpha_, *row);
    is_opaque_ = *row++ == UINT16_MAX && is_opaque_;
  }
}

const std::uint8_t* Flattener::narrowed(const std::uint16_t* row) {
  if (layout_.bits == 0) note_range(row);
  const int shift = (layout_.bits == 0 ? choices_.bits : layout_.bits) - 8;
  std::transform(row, row + narrow_.size(), narrow_.data(),
                 [shift](unsigned sample) { return std::min(sample >> shift, 255U); });
  return narrow_.data();
}

/// Puts alpha aside, and gives the colours as a transform takes them.
const std::uint8_t* Flattener::colours_of(const std::uint8_t* row) {
  const int colours = colour_count(layout_.model);
  if (layout_.alpha != Alpha::none) {
    const auto split = colours == 1 ? split_alpha<1> : (colours == 3 ? split_alpha<3> : split_alpha<4>);
    split(row, result_.size.width, colours_.data(), alpha_.data());
    row = colours_.data();
  }
  if (layout_.alpha == Alpha::premultiplied) {
    for (std::size_t i = 0; i < colours_.size(); ++i) {
      const unsigned alpha = alpha_[i / colours];
      if (alpha != 0) colours_[i] = std::min((colours_[i] * 255 + alpha / 2) / alpha, 255U);
    }
  }
  if (!layout_.inverted) return row;
  std::transform(row, row + colours_.size(), colours_.data(), [](unsigned sample) { return 255 - sample; });
  return colours_.data();
}

void Flattener::tone_map(const void* row, std::uint8_t* rgb) const {
  const auto signal = [&](std::size_t index) -> unsigned {
    if (!layout_.sixteen_bit) return static_cast<const std::uint8_t*>(row)[index] * 257;
    return static_cast<std::uint16_t>(static_cast<const std::uint16_t*>(row)[index] << (16 - layout_.bits));
  };
  const std::size_t step = layout_.model == ColourModel::grey ? 0 : 1;
  for (std::size_t at = 0; at < narrow_.size(); at += layout_.samples(), rgb += kChannels) {
    tone_map_->convert({signal(at), signal(at + step), signal(at + 2 * step)}, rgb);
  }
}

/// Equal to Pillow's alpha_composite over an opaque background.
void Flattener::composite(std::uint8_t* rgb) {
  background_.add_row(rgb, alpha_.data(), result_.size.width);
  const unsigned background = choices_.background;
  for (const unsigned alpha : alpha_) {
    for (int channel = 0; channel < kChannels && alpha != 255; ++channel) {
      rgb[channel] = (rgb[channel] * alpha + background * (255 - alpha) + 127) / 255;
    }
    rgb += kChannels;
  }
}

}  // namespace fovea
