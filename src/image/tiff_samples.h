#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/flatten.h"
#include "image/tiff_directory.h"

namespace fovea {

/// Unpacks the samples of a TIFF page into a layout that a Flattener takes, without any spare channels.
class TiffSamples {
 public:
  /// Fails on a kind of pixel that is not supported.
  TiffSamples(const TiffDirectory& page, int photometric);

  const SampleLayout& layout() const { return layout_; }
  int planes() const { return is_planar_ ? stored_samples_ : 1; }
  int pixel_bytes() const { return layout_.samples() * (layout_.sixteen_bit ? 2 : 1); }

  /// Unpacks `count` pixels, from a stored row of each plane.
  void unpack(std::span<const std::uint8_t* const> rows, int count, std::uint8_t* out) const;

 private:
  /// One unpacked sample.
  struct Channel {
    int source;                         ///< which of a pixel's stored samples it comes from
    std::vector<std::uint16_t> levels;  ///< by the stored value; empty if that is the level
  };

  void add_palette(const TiffDirectory& page);
  void add_colours(const TiffDirectory& page, int photometric);
  void add_alpha(const TiffDirectory& page);
  std::vector<std::uint16_t> scaled_levels() const;
  unsigned stored_value(const std::uint8_t* row, std::size_t index) const;
  template <typename Sample>
  void unpack_as(std::span<const std::uint8_t* const> rows, int count, Sample* out) const;

  int bits_;
  int stored_samples_;
  bool is_planar_;
  SampleLayout layout_;
  std::vector<Channel> channels_;
  bool needs_unpacking_ = true;
};

}  // namespace fovea
