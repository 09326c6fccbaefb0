#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "fovea/types/pixels.h"
#include "image/background.h"
#include "image/colour.h"

namespace fovea {

enum class Alpha : std::uint8_t { none, straight, premultiplied };

/// The samples of one decoded pixel: its colours, then alpha if there is one.
struct SampleLayout {
  ColourModel model = ColourModel::rgb;
  Alpha alpha = Alpha::none;
  bool sixteen_bit = false;  ///< in this machine's byte order
  bool inverted = false;     ///< the colours run backwards
  /// How many of the 16 bits are used, from the lowest up. 0 if only the samples themselves can tell.
  int bits = 0;

  int samples() const { return colour_count(model) + (alpha == Alpha::none ? 0 : 1); }
};

/// Turns a decoder's rows into opaque 8-bit sRGB as they come, so that no second copy of the page is held.
class Flattener {
 public:
  /// Calls `read`, which must call `start` and then add every row. The depth of the samples and the best
  /// background are known only at the end, so it calls `read` again if they are not the usual ones.
  static RgbImage flatten(const std::function<void(Flattener&)>& read, const std::stop_token& stop);

  void start(Size size, SampleLayout layout, const ColourSpace& space);
  void add_row(const void* row);

  const std::stop_token& stop() const { return stop_; }

 private:
  struct Choices {
    int bits = 16;
    std::uint8_t background = BackgroundChooser::kWhite;

    bool operator==(const Choices&) const = default;
  };

  Flattener(Choices choices, std::stop_token stop) : choices_(choices), stop_(std::move(stop)) {}

  Choices best_choices() const;
  int bits_in_use() const;
  void note_range(const std::uint16_t* row);
  const std::uint8_t* narrowed(const std::uint16_t* row);
  const std::uint8_t* colours_of(const std::uint8_t* row);
  void tone_map(const void* row, std::uint8_t* rgb) const;
  void composite(std::uint8_t* rgb);

  Choices choices_;
  std::stop_token stop_;
  SampleLayout layout_;
  ColourTransform transform_;
  std::optional<ToneMap> tone_map_;
  BackgroundChooser background_;
  RgbImage result_;

  // Of the 16-bit samples so far.
  std::array<std::uint64_t, 17> colours_by_bit_width_{};
  unsigned largest_alpha_ = 0;
  bool is_opaque_ = true;
  bool is_widened_ = true;  ///< every colour is an 8-bit level times 256 or 257

  // One row each.
  std::vector<std::uint8_t> narrow_;
  std::vector<std::uint8_t> colours_;
  std::vector<std::uint8_t> alpha_;
};

}  // namespace fovea
