#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "image/colour.h"

namespace fovea {

/// Turns PQ or HLG pixels into sRGB. BT.2408's reference white, 203 nits, becomes nearly white; all but the
/// top fifth of the light below it is kept as it is, and highlights are compressed into what is left.
class ToneMap {
 public:
  explicit ToneMap(Cicp encoding);

  /// From 16-bit signals.
  void convert(std::array<unsigned, 3> signal, std::uint8_t* rgb) const;

 private:
  bool is_hlg_;
  std::array<float, 9> to_srgb_primaries_;
  std::vector<float> light_of_signal_;
  std::vector<std::uint8_t> level_of_light_;
};

}  // namespace fovea
