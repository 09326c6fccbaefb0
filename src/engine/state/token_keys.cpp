#include "engine/state/token_keys.h"

#include <fmt/core.h>

#include <array>

#include "base/hash.h"
#include "engine/state/cache_salt.h"

namespace fovea {
namespace {

struct RowKey {
  TokenId token;
  int image_row;
  RowLayout layout;
  std::array<char, 32> image;  ///< 128 bits of its key
};

}  // namespace

const std::size_t RowKeys::kBytesPerRow = sizeof(RowKey);

std::string image_key(const Image& image, const ImagePlan& plan) {
  return Hasher()
      .add(fmt::format("{} {}x{} {}x{} {}", image.digest(), plan.resized.width, plan.resized.height,
                       plan.grid.width, plan.grid.height, plan.tokens()))
      .finish();
}

RowKeys::RowKeys(std::string_view cache_salt) : salt_digest_(salted_hasher(cache_salt).finish()) {}

RowKeys RowKeys::without_rows() const {
  RowKeys keys;
  keys.salt_digest_ = salt_digest_;
  return keys;
}

void RowKeys::extend(const PlannedPrompt& prompt) {
  for (std::size_t i = image_keys_.size(); i < prompt.images.size(); ++i) {
    image_keys_.push_back(image_key(prompt.images[i], prompt.plans[i]));
  }
  for (std::size_t row = bytes_.size() / kBytesPerRow; row < prompt.tokens.size(); ++row) {
    RowKey key{prompt.tokens[row], prompt.image_rows[row].row, prompt.layout[row], {}};
    // A marker that looks ahead into an image depends on it, even from the page before.
    const int last_seen = key.layout.visible.last;
    if (prompt.is_image_row(last_seen)) {
      image_keys_[prompt.image_rows[last_seen].source].copy(key.image.data(), key.image.size());
    }
    bytes_.append(reinterpret_cast<const char*>(&key), sizeof(key));
  }
}

}  // namespace fovea
