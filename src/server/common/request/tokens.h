#pragma once

#include <cstddef>

#include "fovea/model.h"
#include "server/common/field.h"

namespace fovea::server {

TokenId read_token(const Field& id, const Model& model);

/// Bounds the text that one request has tokenised, which takes many times its size in memory.
class TextAllowance {
 public:
  /// Refuses `field` if its bytes are more than what is left.
  void spend(std::size_t bytes, const Field& field);

 private:
  std::size_t spent_ = 0;
};

}  // namespace fovea::server
