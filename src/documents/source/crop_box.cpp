#include "documents/source/crop_box.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <locale>
#include <sstream>
#include <utility>

namespace fovea::documents {
namespace {

/// After the last such label, since the title comes first and may hold anything. Zeros where there are none.
template <std::size_t Count>
std::array<double, Count> numbers_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.rfind(label);
  std::istringstream rest(at == std::string::npos ? "" : text.substr(at + label.size()));
  rest.imbue(std::locale::classic());
  std::array<double, Count> numbers{};
  for (double& number : numbers) rest >> number;
  return numbers;
}

}  // namespace

std::vector<std::string> crop_arguments(const std::string& page_info) {
  // Left, bottom, right and top, in points, before the page is turned.
  const auto page = numbers_after<4>(page_info, " MediaBox:");
  const auto shown = numbers_after<4>(page_info, " CropBox:");
  if (shown == page) return {};

  const auto turns = static_cast<std::size_t>(std::lround(numbers_after<1>(page_info, " rot:")[0] / 90)) % 4;
  const std::array clockwise_from_left = {shown[0] - page[0], page[3] - shown[3], page[2] - shown[2],
                                          shown[1] - page[1]};
  double width = shown[2] - shown[0];
  double height = shown[3] - shown[1];
  if (turns % 2 == 1) std::swap(width, height);
  const auto whole = [](double points) { return fmt::to_string(std::lround(points)); };
  return {"-x", whole(clockwise_from_left[(4 - turns) % 4]),
          "-y", whole(clockwise_from_left[(5 - turns) % 4]),
          "-W", whole(width),
          "-H", whole(height)};
}

}  // namespace fovea::documents
