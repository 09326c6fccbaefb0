#pragma once

#include <string>

#include "server/http/exchange.h"

namespace fovea::server {

/// What answers a request for the web page or one of its files; null for any other request.
/// `sent_path` is the path before the prefix was taken off.
Handler web_page_handler(const Request& request, const std::string& sent_path);

}  // namespace fovea::server
