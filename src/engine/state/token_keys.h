#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/prompt/planner.h"

namespace fovea {

/// Images with equal keys have equal embeddings.
std::string image_key(const ImageSource& image, const ImagePlan& plan);

/// The prefix cache's key for each token of a prompt: its id, its layout and the hash of the image that it is
/// part of or attends into.
class TokenKeys {
 public:
  static const std::size_t kBytesPerToken;

  explicit TokenKeys(std::string_view cache_salt = {});

  /// With the same salt.
  TokenKeys without_tokens() const;

  /// Adds the tokens that `prompt` has gained since the last call.
  void extend(const PlannedPrompt& prompt);

  std::string_view slice(int first, int count) const {
    return std::string_view(bytes_).substr(first * kBytesPerToken, count * kBytesPerToken);
  }

  /// In hexadecimal.
  const std::string& salt_digest() const { return salt_digest_; }

 private:
  std::string salt_digest_;
  std::vector<std::string> image_keys_;
  std::string bytes_;
};

}  // namespace fovea
