#include "server/common/request/tokens.h"

#include <fmt/core.h>

namespace fovea::server {
namespace {

constexpr std::size_t kMostTextMebibytes = 8;

}  // namespace

TokenId read_token(const Field& id, const Model& model) {
  return id.integer(0, model.info().vocabulary_size - 1);
}

void TextAllowance::spend(std::size_t bytes, const Field& field) {
  spent_ += bytes;
  if (spent_ > kMostTextMebibytes << 20)
    field.refuse(fmt::format("is too long: a request may have {} MiB of text", kMostTextMebibytes));
}

}  // namespace fovea::server
