// An input is a picture's file. The codecs do not steer the fuzzer; the code that walks chunks, markers and
// directories, and that turns samples into sRGB, does.

#include "fovea/types/image.h"

#include <algorithm>

#include "base/mapped_file.h"
#include "fuzz/target.h"
#include "image/embeddable.h"
#include "support/helpers.h"

namespace fovea::fuzz {
namespace {

/// A few bytes can rightly ask for 250 megapixels.
constexpr std::int64_t kMostDecodedPixels = 1 << 18;
constexpr int kMostDecodedPages = 3;
constexpr std::uintmax_t kLargestSeedImage = 6000;

void run_image(std::string_view input) {
  const Image file = Image::from_bytes(std::string(input));
  require(Image::is_picture(input.substr(0, 1024)), "what opens is a picture");
  if (file.info().format == "jpeg") embeddable_jpeg(std::string(input));
  for (int number = 0; number < std::min(file.info().pages, kMostDecodedPages); ++number) {
    const Image page = file.page(number);
    const Size size = page.info().size;
    const std::int64_t area = std::int64_t{size.width} * size.height;
    require(size.width > 0 && size.height > 0, "a page has pixels");
    if (area > kMostDecodedPixels) continue;
    const RgbImage decoded = page.decode();
    require(decoded.size == size && std::ssize(decoded.pixels) == 3 * area, "a page has its header's size");
  }
}

Strings image_seeds() {
  Strings seeds;
  for (const auto& file : std::filesystem::directory_iterator(test::data_path("images"))) {
    const std::filesystem::path name = file.path().filename();
    const bool is_expected_result = name.extension() == ".tsv" || name.stem().has_extension();
    const bool is_refused = name == "float.tif" || name == "jpeg-2000.tif";
    if (!is_expected_result && !is_refused && file.file_size() <= kLargestSeedImage)
      seeds.push_back(read_file(file));
  }
  std::ranges::sort(seeds);
  return seeds;
}

}  // namespace

const Target kImage = {"image", run_image, image_seeds, R"(IHDR PLTE IDAT IEND tRNS iCCP cICP gAMA cHRM sBIT
  sRGB pHYs eXIf iTXt Exif ICC_PROFILE Adobe JFIF tiff:Orientation II* MM VP8X ANMF ICCP EXIF colr nclx irot)"};

}  // namespace fovea::fuzz
