#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace fovea {

/// Lab is as in ICC profiles: 128 is neutral in a and b.
enum class ColourModel : std::uint8_t { grey, rgb, cmyk, lab };

constexpr int colour_count(ColourModel model) {
  return model == ColourModel::grey ? 1 : (model == ColourModel::cmyk ? 4 : 3);
}

/// A colour space by the code points of ITU-T H.273, as PNG's cICP and HEIF's nclx give it.
struct Cicp {
  static constexpr int kPq = 16;
  static constexpr int kHlg = 18;

  int primaries = 0;
  int transfer = 0;

  bool is_hdr() const { return transfer == kPq || transfer == kHlg; }
};

/// What a file says about its colours. Without either part they are taken as sRGB.
struct ColourSpace {
  std::string_view icc_profile;
  std::optional<Cicp> cicp;  ///< overrides the profile
};

/// Converts `count` pixels of 8-bit colours to sRGB.
using ColourTransform = std::function<void(const std::uint8_t* colours, int count, std::uint8_t* rgb)>;

/// Leaves sRGB exactly as it is. Like a viewer, it ignores a profile that is broken or for another model.
ColourTransform transform_to_srgb(ColourModel model, const ColourSpace& space);

/// The code points of an HDR picture, which may also be inside its profile.
std::optional<Cicp> hdr_encoding(const ColourSpace& space);

/// By rows, the matrix that takes linear light from these primaries to sRGB's.
std::array<float, 9> matrix_to_srgb(int primaries);

/// sRGB's transfer function. It clips to the range from 0 to 1.
float srgb_from_linear(float light);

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
