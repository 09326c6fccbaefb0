#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/planner.h"

namespace fovea {

/// Equal keys mean that the images become equal rows.
std::string image_key(const Image& image, const ImagePlan& plan);

/// What decides the keys and values of a prompt's rows, as bytes that the prefix cache compares.
class RowKeys {
 public:
  static const std::size_t kBytesPerRow;

  /// Adds the rows that `prompt` has gained since the last call.
  void extend(const PlannedPrompt& prompt);

  std::string_view rows(int first, int count) const {
    return std::string_view(bytes_).substr(first * kBytesPerRow, count * kBytesPerRow);
  }

 private:
  std::vector<std::string> image_keys_;
  std::string bytes_;
};

}  // namespace fovea
