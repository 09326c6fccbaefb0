#pragma once

#include <cstdint>

namespace fovea {

/// Chooses the grey level to put behind a picture with transparency, so that its content can be seen.
///
/// It looks at runs: stretches of a row between transparent pixels. Letters and lines make many short runs,
/// or strokes, whereas a photo or a card, which carries its own contrast, makes one long run in each row.
class BackgroundChooser {
 public:
  static constexpr std::uint8_t kWhite = 255;

  void add_row(const std::uint8_t* rgb, const std::uint8_t* alpha, int width);

  /// White, unless light content would vanish on it. Then black, or grey if there is dark content too.
  std::uint8_t level() const;

 private:
  void add_run(unsigned on_white, unsigned on_black, bool is_stroke);

  bool shows_through_ = false;
  unsigned best_on_white_ = 0;  ///< the greatest contrast of any run

  // Sums over runs, each weighted by its contrast.
  std::uint64_t all_ = 0;
  std::uint64_t light_ = 0;
  std::uint64_t light_strokes_ = 0;
  std::uint64_t white_strokes_ = 0;

  std::uint64_t dark_runs_ = 0;
};

}  // namespace fovea
