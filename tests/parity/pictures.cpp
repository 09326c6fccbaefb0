#include "pictures.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

namespace fovea::parity {
namespace {

std::optional<ImageCost> cost_unless_refused(const Preprocessor& preprocessor, Size size,
                                             const ImageBudget& budget = {}) {
  try {
    return preprocessor.cost(size, budget);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// x, y, width and height; all 0 if no pixel is black.
std::array<int, 4> black_box(const RgbImage& tile) {
  const auto is_black = [](std::uint8_t value) { return value == 0; };
  const auto first = std::ranges::find_if(tile.pixels, is_black);
  if (first == tile.pixels.end()) return {};
  const auto last = std::find_if(tile.pixels.rbegin(), tile.pixels.rend(), is_black).base() - 1;
  const auto start = static_cast<int>((first - tile.pixels.begin()) / 3);
  const auto end = static_cast<int>((last - tile.pixels.begin()) / 3);
  const int width = tile.size.width;
  return {start % width, start / width, end % width - start % width + 1, end / width - start / width + 1};
}

}  // namespace

std::vector<std::string> tile_digests(const Preprocessor& preprocessor, const Prompt& prompt) {
  std::vector<std::string> digests;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      std::vector<RgbImage> tiles;
      if (const auto* image = std::get_if<Image>(&part)) tiles = preprocessor.tiles(*image);
      if (const auto* video = std::get_if<Video>(&part)) tiles = preprocessor.frames(*video);
      for (const RgbImage& tile : tiles) {
        std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
        SHA256(tile.pixels.data(), tile.pixels.size(), digest.data());
        digests.push_back(fmt::format("{:02x}", fmt::join(digest, "")));
      }
    }
  }
  return digests;
}

std::vector<int> plan(const Preprocessor& preprocessor, Size size) {
  const std::optional<ImageCost> cost = cost_unless_refused(preprocessor, size);
  if (!cost) return {size.width, size.height};
  return {size.width, size.height, cost->tiles, cost->image_tokens};
}

nlohmann::json measure_black_picture(const Preprocessor& preprocessor, Size size, const ImageBudget& budget) {
  const std::optional<ImageCost> cost = cost_unless_refused(preprocessor, size, budget);
  if (!cost) return nullptr;
  RgbImage black{size, std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height)};
  nlohmann::json boxes = nlohmann::json::array();
  for (const RgbImage& tile : preprocessor.tiles(Image::from_pixels(std::move(black)), budget)) {
    boxes.push_back(black_box(tile));
  }
  return {{"tokens", cost->image_tokens}, {"black", boxes}};
}

}  // namespace fovea::parity
