#pragma once

#include "fovea/model.h"
#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// The handler of all API routes for a loaded model. AccessGuard has already checked the request.
Handler make_routes(Model model, ApiOptions options);

}  // namespace fovea::server
