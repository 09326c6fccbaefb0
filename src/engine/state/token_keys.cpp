#include "engine/state/token_keys.h"

#include <fmt/format.h>

#include <array>

#include "base/hash.h"
#include "engine/state/cache_salt.h"

namespace fovea {
namespace {

struct TokenKey {
  TokenId token;
  int image_row;
  RowLayout layout;
  std::array<char, 32> image;  ///< 128 bits of its key
};

std::string pixels_key(const ImageSource& image) {
  const auto* tile = std::get_if<ClipTile>(&image);
  if (tile == nullptr) return std::get<Image>(image).digest();
  return fmt::format("frames {} of {}", fmt::join(tile->clip->plan.frames_of(tile->index), ","),
                     tile->clip->key);
}

}  // namespace

const std::size_t TokenKeys::kBytesPerToken = sizeof(TokenKey);

std::string image_key(const ImageSource& image, const ImagePlan& plan) {
  return Hasher()
      .add(fmt::format("{} {}x{} {}x{} {}", pixels_key(image), plan.resized.width, plan.resized.height,
                       plan.grid.width, plan.grid.height, plan.tokens()))
      .finish();
}

TokenKeys::TokenKeys(std::string_view cache_salt) : salt_digest_(salted_hasher(cache_salt).finish()) {}

TokenKeys TokenKeys::without_tokens() const {
  TokenKeys keys;
  keys.salt_digest_ = salt_digest_;
  return keys;
}

void TokenKeys::extend(const PlannedPrompt& prompt) {
  for (std::size_t i = image_keys_.size(); i < prompt.images.size(); ++i) {
    image_keys_.push_back(image_key(prompt.images[i], prompt.image_plans[i]));
  }
  for (std::size_t index = bytes_.size() / kBytesPerToken; index < prompt.tokens.size(); ++index) {
    TokenKey key{prompt.tokens[index], prompt.image_refs[index].row, prompt.layout[index], {}};
    // A marker that looks ahead into an image depends on it, even from the block before.
    const int last_seen =
        prompt.is_image_token(static_cast<int>(index)) ? static_cast<int>(index) : key.layout.visible.last;
    if (prompt.is_image_token(last_seen)) {
      image_keys_[prompt.image_refs[last_seen].source].copy(key.image.data(), key.image.size());
    }
    bytes_.append(reinterpret_cast<const char*>(&key), sizeof(key));
  }
}

}  // namespace fovea
