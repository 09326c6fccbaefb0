#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/prompt/planner.h"

namespace fovea {

/// Equal keys mean that the images become equal rows.
std::string image_key(const Image& image, const ImagePlan& plan);

/// What decides the keys and values of a prompt's rows, as bytes that the prefix cache compares.
class RowKeys {
 public:
  static const std::size_t kBytesPerRow;

  explicit RowKeys(std::string_view cache_salt = {});

  /// With the same salt.
  RowKeys without_rows() const;

  /// Adds the rows that `prompt` has gained since the last call.
  void extend(const PlannedPrompt& prompt);

  std::string_view rows(int first, int count) const {
    return std::string_view(bytes_).substr(first * kBytesPerRow, count * kBytesPerRow);
  }

  /// In hexadecimal.
  const std::string& salt_digest() const { return salt_digest_; }

 private:
  std::string salt_digest_;
  std::vector<std::string> image_keys_;
  std::string bytes_;
};

}  // namespace fovea
