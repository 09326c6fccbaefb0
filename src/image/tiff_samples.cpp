#include "image/tiff_samples.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/error.h"

namespace fovea {
namespace {

constexpr int kFloatBits = 32;

ColourModel model_of(const TiffDirectory& page, int photometric) {
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
      return ColourModel::grey;
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_PALETTE:
      return ColourModel::rgb;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
      return ColourModel::lab;
    case PHOTOMETRIC_SEPARATED:
      if (page.short_tag(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK) return ColourModel::cmyk;
      break;
    default:
      break;
  }
  fail("a TIFF file with photometric interpretation {} is not supported; save it as RGB", photometric);
}

/// Floats are read only as RGB, where 1 is white. In one channel they are measurements of unknown range.
void require_supported_type(const TiffDirectory& page, int photometric, int bits) {
  const int type = page.short_tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const bool is_unsigned = type == SAMPLEFORMAT_UINT || type == SAMPLEFORMAT_VOID;
  const bool is_float = type == SAMPLEFORMAT_IEEEFP;
  if (is_unsigned && bits >= 1 && bits <= 16) return;
  if (is_float && bits == kFloatBits && photometric == PHOTOMETRIC_RGB) return;
  fail("{}-bit samples of type {} are not supported; save the image with 8 or 16 unsigned bits", bits,
       is_unsigned ? "unsigned" : (is_float ? "float" : "signed or complex"));
}

}  // namespace

TiffSamples::TiffSamples(const TiffDirectory& page, int photometric)
    : bits_(page.short_tag(TIFFTAG_BITSPERSAMPLE, 1)),
      stored_samples_(page.short_tag(TIFFTAG_SAMPLESPERPIXEL, 1)),
      is_planar_(page.short_tag(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE) {
  require_supported_type(page, photometric, bits_);
  layout_ = {.model = model_of(page, photometric),
             .sixteen_bit = bits_ > 8,
             .inverted = photometric == PHOTOMETRIC_MINISWHITE,
             .bits = 16};
  if (photometric == PHOTOMETRIC_PALETTE) {
    add_palette(page);
  } else {
    add_colours(page, photometric);
  }
  add_alpha(page);
  needs_unpacking_ = planes() > 1 || stored_samples_ != std::ssize(channels_) || bits_ == kFloatBits ||
                     std::ranges::any_of(channels_, [](const Channel& each) { return !each.levels.empty(); });
}

void TiffSamples::add_palette(const TiffDirectory& page) {
  std::array<const std::uint16_t*, 3> maps{};
  page.check(TIFFGetField(page.handle(), TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]) != 0);
  const int entries = 1 << bits_;
  // Some writers store 8-bit levels where 16 belong.
  const bool is_narrow = std::ranges::all_of(
      maps, [&](const std::uint16_t* map) { return *std::max_element(map, map + entries) < 256; });
  for (const std::uint16_t* map : maps) {
    Channel& channel = channels_.emplace_back(Channel{0, {map, map + entries}});
    for (std::uint16_t& level : channel.levels)
      level = (is_narrow ? level * 257 : level) >> (bits_ > 8 ? 0 : 8);
  }
}

void TiffSamples::add_colours(const TiffDirectory& page, int photometric) {
  const int colours = colour_count(layout_.model);
  if (stored_samples_ < colours) {
    fail("a TIFF file with photometric interpretation {} and {} samples in a pixel is not supported",
         photometric, stored_samples_);
  }
  if (bits_ == 16 && (layout_.model == ColourModel::grey || layout_.model == ColourModel::rgb))
    layout_.bits = 0;

  const bool is_linear = bits_ == kFloatBits && page.bytes_tag(TIFFTAG_ICCPROFILE).empty();
  for (int source = 0; source < colours; ++source) {
    std::vector<std::uint16_t> levels = scaled_levels();
    const bool is_signed = photometric == PHOTOMETRIC_CIELAB && source > 0;
    if (is_linear || is_signed) levels.resize(1 << std::min(bits_, 16));
    for (std::size_t value = 0; value < levels.size(); ++value) {
      if (is_linear) levels[value] = std::lround(srgb_from_linear(static_cast<float>(value) / 65535) * 65535);
      if (is_signed) levels[value] = (value ^ levels.size() / 2) << ((bits_ > 8 ? 16 : 8) - bits_);
    }
    channels_.push_back({source, std::move(levels)});
  }
}

/// A channel of any other kind, such as a saved selection, is no part of the picture.
void TiffSamples::add_alpha(const TiffDirectory& page) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(page.handle(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  for (int i = 0; i < count; ++i) {
    const int source = stored_samples_ - count + i;
    if (source <= channels_.back().source) continue;
    if (kinds[i] != EXTRASAMPLE_ASSOCALPHA && kinds[i] != EXTRASAMPLE_UNASSALPHA) continue;
    layout_.alpha = kinds[i] == EXTRASAMPLE_ASSOCALPHA ? Alpha::premultiplied : Alpha::straight;
    channels_.push_back({source, scaled_levels()});
    return;
  }
}

std::vector<std::uint16_t> TiffSamples::scaled_levels() const {
  if (bits_ % 8 == 0) return {};
  const unsigned largest = (1U << bits_) - 1;
  std::vector<std::uint16_t> levels(largest + 1);
  for (unsigned value = 0; value <= largest; ++value) {
    levels[value] = (value * (bits_ > 8 ? 65535 : 255) + largest / 2) / largest;
  }
  return levels;
}

/// Floats come as 16 bits. libtiff has put whole words into this machine's byte order.
inline unsigned TiffSamples::stored_value(const std::uint8_t* row, std::size_t index) const {
  if (bits_ == 16) {
    std::uint16_t word = 0;
    std::memcpy(&word, row + 2 * index, sizeof word);
    return word;
  }
  if (bits_ == kFloatBits) {
    float light = 0;
    std::memcpy(&light, row + 4 * index, sizeof light);
    return light > 0 ? static_cast<unsigned>(std::min(light, 1.0F) * 65535 + 0.5F) : 0;
  }
  // Anything else is packed from the highest bit down.
  const std::size_t end = (index + 1) * bits_;
  unsigned window = 0;
  for (std::size_t byte = index * bits_ / 8; byte * 8 < end; ++byte) window = window << 8 | row[byte];
  return window >> (-end % 8) & ((1U << bits_) - 1);
}

template <typename Sample>
void TiffSamples::unpack_as(std::span<const std::uint8_t* const> rows, int count, Sample* out) const {
  const std::size_t stored_step = is_planar_ ? 1 : stored_samples_;
  const std::size_t step = channels_.size();
  for (const Channel& channel : channels_) {
    const std::uint8_t* row = rows[is_planar_ ? channel.source : 0];
    const std::size_t first = is_planar_ ? 0 : channel.source;
    const std::uint16_t* levels = channel.levels.empty() ? nullptr : channel.levels.data();
    for (int x = 0; x < count; ++x) {
      const unsigned value = stored_value(row, first + x * stored_step);
      out[x * step] = levels == nullptr ? value : levels[value];
    }
    ++out;
  }
}

void TiffSamples::unpack(std::span<const std::uint8_t* const> rows, int count, std::uint8_t* out) const {
  if (!needs_unpacking_) {
    std::memcpy(out, rows[0], static_cast<std::size_t>(count) * pixel_bytes());
  } else if (layout_.sixteen_bit) {
    unpack_as(rows, count, reinterpret_cast<std::uint16_t*>(out));
  } else {
    unpack_as(rows, count, out);
  }
}

}  // namespace fovea
