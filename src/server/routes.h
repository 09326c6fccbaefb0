#pragma once

#include "fovea/model.h"
#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// Answers every route, and every failure, for a loaded model. Keys, origins and the path's prefix have been
/// dealt with before.
Handler make_routes(Model model, ApiOptions options);

}  // namespace fovea::server
