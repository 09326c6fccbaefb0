#pragma once

#include "fovea/model.h"
#include "server/common/field.h"
#include "server/common/json.h"

namespace fovea::server {

/// What holds where neither a flag nor a request says otherwise.
Sampling default_sampling(const Model& model);

/// `sampling` with the changes that the request asks for.
Sampling read_sampling(const Field& body, Sampling sampling, const Model& model);

Json sampling_json(const Sampling& sampling);

}  // namespace fovea::server
