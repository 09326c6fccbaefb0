#include "image/colour.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/owned.h"
#include "image/layout.h"

namespace fovea {
namespace {

using Profile = Owned<void, cmsCloseProfile>;
using LcmsTransform = Owned<void, cmsDeleteTransform>;

constexpr int kSrgbPrimaries = 1;
constexpr int kLinearTransfer = 8;

/// lcms returns null both for bad input and when it runs out of memory. Our own input is never bad.
template <typename Pointer>
Pointer allocated(Pointer pointer) {
  if (!pointer) throw std::bad_alloc();
  return pointer;
}

struct Gamut {
  int code;
  cmsCIExyYTRIPLE primaries;
  cmsCIExyY white = {0.3127, 0.3290, 1};
};

/// Table 2 of H.273. Any other code is taken as sRGB's.
const Gamut& gamut_of(int code) {
  static constexpr std::array<Gamut, 10> kGamuts = {{
      {kSrgbPrimaries, {{0.640, 0.330, 1}, {0.300, 0.600, 1}, {0.150, 0.060, 1}}},
      {4, {{0.670, 0.330, 1}, {0.210, 0.710, 1}, {0.140, 0.080, 1}}, {0.310, 0.316, 1}},   // NTSC 1953
      {5, {{0.640, 0.330, 1}, {0.290, 0.600, 1}, {0.150, 0.060, 1}}},                      // PAL
      {6, {{0.630, 0.340, 1}, {0.310, 0.595, 1}, {0.155, 0.070, 1}}},                      // NTSC
      {7, {{0.630, 0.340, 1}, {0.310, 0.595, 1}, {0.155, 0.070, 1}}},                      // SMPTE 240
      {8, {{0.681, 0.319, 1}, {0.243, 0.692, 1}, {0.145, 0.049, 1}}, {0.310, 0.316, 1}},   // film
      {9, {{0.708, 0.292, 1}, {0.170, 0.797, 1}, {0.131, 0.046, 1}}},                      // BT.2020
      {11, {{0.680, 0.320, 1}, {0.265, 0.690, 1}, {0.150, 0.060, 1}}, {0.314, 0.351, 1}},  // DCI-P3
      {12, {{0.680, 0.320, 1}, {0.265, 0.690, 1}, {0.150, 0.060, 1}}},                     // Display P3
      {22, {{0.630, 0.340, 1}, {0.295, 0.605, 1}, {0.155, 0.077, 1}}},                     // EBU 3213
  }};
  const auto* found = std::ranges::find(kGamuts, code, &Gamut::code);
  return found == kGamuts.end() ? kGamuts.front() : *found;
}

/// Browsers show a picture that names one of the video cameras' curves, such as BT.709's, with sRGB's.
cmsToneCurve* curve_of(int transfer) {
  switch (transfer) {
    case 4:
      return cmsBuildGamma(nullptr, 2.2);
    case 5:
      return cmsBuildGamma(nullptr, 2.8);
    case kLinearTransfer:
      return cmsBuildGamma(nullptr, 1);
    case 17:
      return cmsBuildGamma(nullptr, 2.6);
    default:
      constexpr std::array kSrgbCurve = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
      return cmsBuildParametricToneCurve(nullptr, 4, kSrgbCurve.data());
  }
}

Profile profile_of(Cicp cicp, ColourModel model = ColourModel::rgb) {
  const Gamut& gamut = gamut_of(cicp.primaries);
  const Owned<cmsToneCurve, cmsFreeToneCurve> curve(allocated(curve_of(cicp.transfer)));
  const std::array curves = {curve.get(), curve.get(), curve.get()};
  return Profile(allocated(model == ColourModel::grey
                               ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                               : cmsCreateRGBProfile(&gamut.white, &gamut.primaries, curves.data())));
}

Profile open_profile(std::string_view icc) {
  return Profile(icc.empty() ? nullptr : cmsOpenProfileFromMem(icc.data(), icc.size()));
}

/// Null if the profile cannot be used.
LcmsTransform lcms_to_srgb(const Profile& profile, ColourModel model, int intent, int flags) {
  // In the order of ColourModel.
  constexpr std::array<cmsUInt32Number, 4> kFormats = {TYPE_GRAY_8, TYPE_RGB_8, TYPE_CMYK_8, TYPE_Lab_8};
  const Profile srgb(allocated(cmsCreate_sRGBProfile()));
  return LcmsTransform(cmsCreateTransform(profile.get(), kFormats[static_cast<int>(model)], srgb.get(),
                                          TYPE_RGB_8, intent, flags));
}

/// Pillow's conversion, for ink without a profile.
std::uint8_t light_under_ink(unsigned ink, unsigned black) {
  return ((255 - ink) * (255 - black) + 127) / 255;
}

ColourTransform plain_transform(ColourModel model) {
  if (model == ColourModel::grey) {
    return [](const std::uint8_t* grey, int count, std::uint8_t* rgb) {
      for (int x = 0; x < count; ++x, rgb += kChannels) rgb[0] = rgb[1] = rgb[2] = grey[x];
    };
  }
  if (model == ColourModel::cmyk) {
    return [](const std::uint8_t* inks, int count, std::uint8_t* rgb) {
      for (int x = 0; x < count; ++x, inks += 4) {
        for (int channel = 0; channel < kChannels; ++channel)
          *rgb++ = light_under_ink(inks[channel], inks[3]);
      }
    };
  }
  return [](const std::uint8_t* from, int count, std::uint8_t* rgb) {
    std::memcpy(rgb, from, row_bytes(count));
  };
}

/// There are dozens of sRGB profiles, which differ in their rounding, so one is told by what it does.
bool acts_as_srgb(const Profile& profile, ColourModel model) {
  constexpr int kRounding = 3;
  constexpr std::array<std::uint8_t, 6> kLevels = {0, 16, 64, 128, 192, 255};
  if (model != ColourModel::grey && model != ColourModel::rgb) return false;
  const LcmsTransform transform = lcms_to_srgb(profile, model, INTENT_RELATIVE_COLORIMETRIC,
                                               cmsFLAGS_NOOPTIMIZE | cmsFLAGS_BLACKPOINTCOMPENSATION);
  if (!transform) return false;

  std::vector<std::uint8_t> samples;
  for (const std::uint8_t red : kLevels) {
    for (const std::uint8_t green : kLevels) {
      for (const std::uint8_t blue : kLevels) samples.insert(samples.end(), {red, green, blue});
    }
  }
  const int count = static_cast<int>(samples.size()) / kChannels;
  std::vector<std::uint8_t> plain(samples.size());
  std::vector<std::uint8_t> converted(samples.size());
  plain_transform(model)(samples.data(), count, plain.data());
  cmsDoTransform(transform.get(), samples.data(), converted.data(), count);
  return std::ranges::equal(plain, converted, [](int a, int b) { return std::abs(a - b) <= kRounding; });
}

}  // namespace

ColourTransform transform_to_srgb(ColourModel model, const ColourSpace& space) {
  const Profile profile = model == ColourModel::lab ? Profile(allocated(cmsCreateLab4Profile(nullptr)))
                          : space.cicp              ? profile_of(*space.cicp, model)
                                                    : open_profile(space.icc_profile);
  if (!profile || acts_as_srgb(profile, model)) return plain_transform(model);
  const std::shared_ptr<void> transform = lcms_to_srgb(profile, model, INTENT_PERCEPTUAL, 0);
  if (!transform) return plain_transform(model);
  return [transform](const std::uint8_t* colours, int count, std::uint8_t* rgb) {
    cmsDoTransform(transform.get(), colours, rgb, count);
  };
}

std::optional<Cicp> hdr_encoding(const ColourSpace& space) {
  std::optional<Cicp> cicp = space.cicp;
  if (const Profile profile = cicp ? nullptr : open_profile(space.icc_profile)) {
    std::array<std::uint8_t, 12> tag{};  // a type, four zeros and four code points
    if (cmsReadRawTag(profile.get(), cmsSigcicpTag, tag.data(), tag.size()) == tag.size())
      cicp = Cicp{tag[8], tag[9]};
  }
  return cicp && cicp->is_hdr() ? cicp : std::nullopt;
}

std::array<float, 9> matrix_to_srgb(int primaries) {
  const LcmsTransform transform(
      allocated(cmsCreateTransform(profile_of({primaries, kLinearTransfer}).get(), TYPE_RGB_FLT,
                                   profile_of({kSrgbPrimaries, kLinearTransfer}).get(), TYPE_RGB_FLT,
                                   INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE)));
  constexpr std::array<float, 9> kPrimaries = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  std::array<float, 9> columns{};
  cmsDoTransform(transform.get(), kPrimaries.data(), columns.data(), kChannels);
  std::array<float, 9> rows{};
  for (int i = 0; i < 9; ++i) rows[i] = columns[i % 3 * 3 + i / 3];
  return rows;
}

float srgb_from_linear(float light) {
  if (!(light > 0)) return 0;  // also for NaN
  return light <= 0.0031308F ? 12.92F * light : 1.055F * std::pow(std::min(light, 1.0F), 1 / 2.4F) - 0.055F;
}

}  // namespace fovea
