#include <algorithm>
#include <array>
#include <cstdlib>

#include "image/byte_reader.h"
#include "image/decoder.h"
#include "image/format.h"
#include "image/layout.h"

namespace fovea {
namespace {

constexpr std::uint64_t kFileHeaderBytes = 14;
constexpr std::uint64_t kCoreHeaderBytes = 12;  // OS/2 1.x: 16-bit sides, 3-byte palette entries
constexpr std::uint64_t kInfoHeaderBytes = 40;
constexpr std::uint64_t kV5HeaderBytes = 124;
constexpr std::uint32_t kEmbeddedProfile = 0x4D424544;  // "MBED"
constexpr std::uint64_t kMasksOffset = kFileHeaderBytes + kInfoHeaderBytes;

enum class Compression : std::uint32_t { none = 0, rle8 = 1, rle4 = 2, bitfields = 3, alpha_bitfields = 6 };

using Colour = std::array<std::uint8_t, kChannels + 1>;  ///< with alpha last

/// One channel's bits within a pixel.
struct ChannelMask {
  std::uint32_t mask = 0;

  unsigned read(std::uint32_t pixel) const {
    if (mask == 0) return 0;
    const int shift = std::countr_zero(mask);
    const std::uint64_t value = (pixel & mask) >> shift;
    const std::uint32_t largest = mask >> shift;
    return static_cast<unsigned>(largest == 255 ? value : value * 255 / largest);
  }
};

class BmpFile final : public ImageDecoder {
 public:
  explicit BmpFile(std::string_view bytes) : file_(bytes, std::endian::little) {
    const std::uint64_t header_bytes = number(kFileHeaderBytes, 4);
    const bool core = header_bytes == kCoreHeaderBytes;
    if (!core && header_bytes < kInfoHeaderBytes) fail_damaged(ImageFormat::bmp, "unknown kind of header");
    read_size(core);
    if (!core) resolution_ = {number(38, 4), number(42, 4)};
    if (header_bytes >= kV5HeaderBytes && number(70, 4) == kEmbeddedProfile) {
      const std::uint64_t offset = kFileHeaderBytes + number(126, 4);
      require_bytes(offset, number(130, 4));
      profile_ = bytes.substr(offset, number(130, 4));
    }
    bits_ = static_cast<int>(number(core ? 24 : 28, 2));
    compression_ = core ? Compression::none : static_cast<Compression>(number(30, 4));
    if (!is_supported()) {
      fail("a BMP file with {} bits per pixel and compression {} is not supported", bits_,
           static_cast<std::uint32_t>(compression_));
    }
    const std::uint64_t tables = kFileHeaderBytes + header_bytes;
    const std::uint64_t tables_end = bits_ <= 8 ? read_palette(tables, core) : read_masks(tables);
    // Some writers leave the offset at zero, or forget to count the palette in it.
    const std::uint64_t stated_offset = number(10, 4);
    data_ = stated_offset > tables ? stated_offset : tables_end;
  }

  PageHeader header(int /*page*/) const override {
    return {.size = size_,
            .x_resolution = 1.0 * resolution_[0],
            .y_resolution = 1.0 * resolution_[1],
            .units_per_inch = 0.0254};
  }

  void read(int /*page*/, Flattener& out) const override {
    if (compression_ == Compression::rle8 || compression_ == Compression::rle4) {
      const std::vector<std::uint8_t> indices = decode_runs();
      write_rows(Alpha::none, out,
                 [&](int x, std::size_t y) { return palette_[indices[y * size_.width + x]]; });
      return;
    }
    const std::uint64_t row_bits = static_cast<std::uint64_t>(size_.width) * bits_;
    const std::uint64_t stride = (row_bits + 31) / 32 * 4;
    require_bytes(data_, stride * (size_.height - 1) + (row_bits + 7) / 8);
    write_rows(uses_alpha(stride) ? Alpha::straight : Alpha::none, out,
               [&](int x, int y) { return colour_at(data_ + y * stride, x); });
  }

 private:
  void require_bytes(std::uint64_t offset, std::uint64_t count) const {
    if (!file_.holds(offset, count)) fail_damaged(ImageFormat::bmp, "it ends too soon");
  }

  std::uint32_t number(std::uint64_t offset, int width) const {
    require_bytes(offset, width);
    return static_cast<std::uint32_t>(file_.at(offset, width));
  }

  void read_size(bool core) {
    const long long width = static_cast<std::int32_t>(number(18, core ? 2 : 4));
    const long long height = static_cast<std::int32_t>(core ? number(20, 2) : number(22, 4));
    if (width <= 0 || height == 0) fail_damaged(ImageFormat::bmp, "it has no pixels");
    require_decodable_size(width, std::abs(height));
    size_ = {static_cast<int>(width), static_cast<int>(std::abs(height))};
    top_down_ = height < 0;
  }

  bool is_supported() const {
    switch (compression_) {
      case Compression::none:
        return bits_ == 24 || (bits_ <= 32 && std::has_single_bit(static_cast<unsigned>(bits_)));
      case Compression::rle8:
        return bits_ == 8;
      case Compression::rle4:
        return bits_ == 4;
      case Compression::bitfields:
      case Compression::alpha_bitfields:
        return bits_ == 16 || bits_ == 24 || bits_ == 32;
    }
    return false;
  }

  /// Returns where the palette ends. Entries that it lacks stay black.
  std::uint64_t read_palette(std::uint64_t offset, bool core) {
    const std::uint32_t stated = core ? 0 : number(46, 4);
    const std::uint32_t count = stated == 0 ? 1U << bits_ : std::min(stated, 256U);
    for (std::uint32_t index = 0; index < count; ++index, offset += core ? 3 : 4) {
      for (int channel = 0; channel < kChannels; ++channel) {
        palette_[index][channel] = number(offset + 2 - channel, 1);
      }
    }
    return offset;
  }

  /// Returns where the header ends, with the masks that follow a short one.
  std::uint64_t read_masks(std::uint64_t header_end) {
    if (compression_ == Compression::none) {
      colours_ = bits_ == 16 ? std::array<ChannelMask, kChannels>{{{0x7C00}, {0x03E0}, {0x001F}}}
                             : std::array<ChannelMask, kChannels>{{{0xFF0000}, {0x00FF00}, {0x0000FF}}};
      return header_end;
    }
    std::uint64_t offset = kMasksOffset;
    for (ChannelMask& field : colours_) {
      field.mask = number(offset, 4);
      offset += 4;
    }
    if (compression_ == Compression::alpha_bitfields || header_end >= offset + 4) {
      alpha_.mask = number(offset, 4);
      offset += 4;
    }
    return std::max(offset, header_end);
  }

  /// The palette index at `position` in a run of packed indices, the first in a byte's top bits.
  unsigned index_at(std::uint64_t offset, std::uint64_t position) const {
    const std::uint64_t bit = position * bits_;
    return number(offset + bit / 8, 1) >> (8 - bits_ - bit % 8) & ((1U << bits_) - 1);
  }

  Colour colour_at(std::uint64_t row, std::uint64_t x) const {
    if (bits_ <= 8) return palette_[index_at(row, x)];
    const std::uint32_t pixel = number(row + x * (bits_ / 8), bits_ / 8);
    Colour colour;
    for (int channel = 0; channel < kChannels; ++channel) colour[channel] = colours_[channel].read(pixel);
    colour.back() = alpha_.read(pixel);
    return colour;
  }

  /// Screen captures often declare alpha and leave it at zero, which viewers take as opaque.
  bool uses_alpha(std::uint64_t stride) const {
    for (int y = 0; alpha_.mask != 0 && y < size_.height; ++y) {
      for (int x = 0; x < size_.width; ++x) {
        if (colour_at(data_ + y * stride, x).back() != 0) return true;
      }
    }
    return false;
  }

  /// `colour_of` takes a column and a stored row.
  template <typename ColourOf>
  void write_rows(Alpha alpha, Flattener& out, const ColourOf& colour_of) const {
    const SampleLayout layout{.alpha = alpha};
    out.start(size_, layout, {profile_});
    std::vector<std::uint8_t> row(size_.width * sizeof(Colour));
    for (int y = 0; y < size_.height; ++y) {
      std::uint8_t* to = row.data();
      for (int x = 0; x < size_.width; ++x, to += layout.samples()) {
        std::ranges::copy(colour_of(x, top_down_ ? y : size_.height - 1 - y), to);
      }
      out.add_row(row.data());
    }
  }

  /// Each pixel's index in the palette. Pixels that the runs skip take the first colour.
  std::vector<std::uint8_t> decode_runs() const {
    enum Escape : std::uint8_t { end_of_row, end_of_image, skip };

    std::vector<std::uint8_t> indices(static_cast<std::size_t>(size_.width) * size_.height);
    int x = 0;
    int y = 0;
    // Some writers encode a row's padding too, so pixels past its end are dropped.
    const auto emit = [&](unsigned index) {
      if (x < size_.width) indices[static_cast<std::size_t>(y) * size_.width + x++] = index;
    };
    std::uint64_t offset = data_;
    while (y < size_.height && (y < size_.height - 1 || x < size_.width)) {
      const unsigned repeats = number(offset, 1);
      const unsigned code = number(offset + 1, 1);
      offset += 2;
      if (repeats > 0) {
        for (unsigned i = 0; i < repeats; ++i) emit(index_at(offset - 1, i % (8 / bits_)));
      } else if (code == end_of_row) {
        x = 0;
        ++y;
      } else if (code == end_of_image) {
        break;
      } else if (code == skip) {
        x = std::min(size_.width, x + static_cast<int>(number(offset, 1)));
        y += static_cast<int>(number(offset + 1, 1));
        offset += 2;
      } else {
        for (unsigned i = 0; i < code; ++i) emit(index_at(offset, i));
        offset += (code * bits_ + 15) / 16 * 2;
      }
    }
    return indices;
  }

  ByteReader file_;
  Size size_;
  std::array<std::uint32_t, 2> resolution_{};
  std::string_view profile_;
  bool top_down_ = false;
  int bits_ = 0;
  Compression compression_ = Compression::none;
  std::array<Colour, 256> palette_{};
  std::array<ChannelMask, kChannels> colours_;
  ChannelMask alpha_;
  std::uint64_t data_ = 0;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_bmp(std::string_view bytes) {
  return std::make_unique<BmpFile>(bytes);
}

}  // namespace fovea
