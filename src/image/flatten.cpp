#include "image/flatten.h"

#include <cstring>

#include "image/layout.h"

namespace fovea {
namespace {

unsigned to_8_bits(std::uint8_t sample) {
  return sample;
}

unsigned to_8_bits(std::uint16_t sample) {
  return sample >> 8;
}

/// Pillow's conversion, which uses no colour profile.
unsigned light_under_ink(unsigned ink, unsigned black) {
  return ((255 - ink) * (255 - black) + 127) / 255;
}

template <typename Sample>
void flatten(const Sample* pixel, SampleLayout layout, int width, std::uint8_t* rgb) {
  const bool has_alpha = layout.samples > layout.colours;
  for (int x = 0; x < width; ++x, pixel += layout.samples) {
    const unsigned alpha = has_alpha ? to_8_bits(pixel[layout.colours]) : 255;
    for (int channel = 0; channel < kChannels; ++channel) {
      unsigned colour = to_8_bits(pixel[layout.colours == 1 ? 0 : channel]);
      if (layout.colours == 4) colour = light_under_ink(colour, to_8_bits(pixel[3]));
      *rgb++ = alpha == 255 ? colour : over_white(colour, alpha);
    }
  }
}

}  // namespace

void flatten_row(const void* row, SampleLayout layout, int width, std::uint8_t* rgb) {
  if (layout.sixteen_bit) {
    flatten(static_cast<const std::uint16_t*>(row), layout, width, rgb);
  } else if (layout.colours == kChannels && layout.samples == kChannels) {
    std::memcpy(rgb, row, row_bytes(width));
  } else {
    flatten(static_cast<const std::uint8_t*>(row), layout, width, rgb);
  }
}

}  // namespace fovea
