#include "image/colour.h"

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

constexpr int kSignalBits = 12;
constexpr int kLightSteps = 8192;  // a step is less than half a level, even beside black
constexpr float kReferenceWhiteNits = 203;
constexpr float kHlgPeakNits = 1000;
constexpr float kKnee = 0.8F;

/// BT.2100's PQ EOTF.
float pq_nits(float signal) {
  const float root = std::pow(signal, 1 / 78.84375F);
  return 10'000 *
         std::pow(std::max(root - 0.8359375F, 0.0F) / (18.8515625F - 18.6875F * root), 1 / 0.1593017578125F);
}

/// BT.2100's inverse HLG OETF, from 0 to 1.
float hlg_scene_light(float signal) {
  return signal <= 0.5F ? signal * signal / 3
                        : (std::exp((signal - 0.55991073F) / 0.17883277F) + 0.28466892F) / 12;
}

}  // namespace

ToneMap::ToneMap(Cicp encoding)
    : is_hlg_(encoding.transfer == Cicp::kHlg),
      to_srgb_primaries_(matrix_to_srgb(encoding.primaries)),
      light_of_signal_(1 << kSignalBits),
      level_of_light_(kLightSteps + 1) {
  for (int i = 0; i < 1 << kSignalBits; ++i) {
    const float signal = static_cast<float>(i) / ((1 << kSignalBits) - 1);
    light_of_signal_[i] = is_hlg_ ? hlg_scene_light(signal) : pq_nits(signal) / kReferenceWhiteNits;
  }
  for (int i = 0; i <= kLightSteps; ++i) {
    level_of_light_[i] = std::lround(255 * srgb_from_linear(static_cast<float>(i) / kLightSteps));
  }
}

void ToneMap::convert(std::array<unsigned, 3> signal, std::uint8_t* rgb) const {
  const auto [red, green, blue] = std::array{light_of_signal_[signal[0] >> (16 - kSignalBits)],
                                             light_of_signal_[signal[1] >> (16 - kSignalBits)],
                                             light_of_signal_[signal[2] >> (16 - kSignalBits)]};
  // HLG leaves a gamma of 1.2 on the luminance to the display.
  const float gain = is_hlg_ ? kHlgPeakNits / kReferenceWhiteNits *
                                   std::pow(0.2627F * red + 0.6780F * green + 0.0593F * blue, 0.2F)
                             : 1;
  std::array<float, 3> light{};
  for (std::size_t i = 0; i < 3; ++i) {
    const float* row = &to_srgb_primaries_[3 * i];
    light[i] = std::max(0.0F, gain * (row[0] * red + row[1] * green + row[2] * blue));
  }
  // All three channels are scaled alike, which keeps the hue.
  const float peak = std::max({light[0], light[1], light[2]});
  const float excess = peak - kKnee;
  const float scale = excess <= 0 ? 1 : (kKnee + (1 - kKnee) * excess / (excess + 1 - kKnee)) / peak;
  for (int i = 0; i < 3; ++i)
    rgb[i] = level_of_light_[static_cast<int>(light[i] * scale * kLightSteps + 0.5F)];
}

}  // namespace fovea
