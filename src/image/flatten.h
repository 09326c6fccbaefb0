#pragma once

#include <cstdint>

namespace fovea {

/// The samples of one decoded pixel: colours, then alpha if there is one, then any that are ignored.
struct SampleLayout {
  int colours = 3;  ///< 1 for grey, 3 for RGB, 4 for CMYK
  int samples = 3;
  bool sixteen_bit = false;  ///< in this machine's byte order
};

/// Equal to Pillow's alpha_composite over opaque white.
constexpr std::uint8_t over_white(unsigned colour, unsigned alpha) {
  return static_cast<std::uint8_t>((colour * alpha + 255 * (255 - alpha) + 127) / 255);
}

/// Turns a row of decoded pixels into 8-bit RGB on white.
void flatten_row(const void* row, SampleLayout layout, int width, std::uint8_t* rgb);

}  // namespace fovea
