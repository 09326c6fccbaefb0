#pragma once

#include "fovea/model.h"
#include "server/api/field.h"

namespace fovea::server {

inline TokenId read_token(const Field& id, const Model& model) {
  return id.integer(0, model.info().vocabulary_size - 1);
}

}  // namespace fovea::server
