#include <algorithm>
#include <cmath>

#include "base/gate.h"
#include "documents/source/page_source.h"
#include "fovea/io.h"

namespace fovea::documents {
namespace {

/// A picture over twice as long as it is wide, such as a receipt, is limited by its area and not by its
/// length.
RgbImage fitted_as_page(RgbImage picture, int side) {
  constexpr double kMostStretch = 3;
  const auto [shorter, longer] = std::minmax({picture.size.width, picture.size.height});
  const double stretch = std::clamp(std::sqrt(longer / (2.0 * shorter)), 1.0, kMostStretch);
  return fit_within(std::move(picture), static_cast<int>(side * stretch));
}

/// A photo takes hundreds of megabytes until it has been scaled down, and many pages are in flight.
Gate& picture_decoding() {
  static Gate gate(2);
  return gate;
}

class PictureDocument final : public PageSource {
 public:
  explicit PictureDocument(Image image) : image_(std::move(image)) {}

  int pages() const override { return image_.page_count(); }

 private:
  RenderedPage draw(int number, int side, const std::stop_token& stop) const override {
    const Gate::Pass pass(picture_decoding(), stop);
    return {.pixels = fitted_as_page(image_.decode_page(number - 1, stop), side)};
  }

  Image image_;
};

}  // namespace

std::shared_ptr<const PageSource> open_picture(Image image) {
  return std::make_shared<PictureDocument>(std::move(image));
}

}  // namespace fovea::documents
