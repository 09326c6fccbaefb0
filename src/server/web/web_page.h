#pragma once

#include <string>

#include <string_view>
#include "server/http/exchange.h"

namespace fovea::server {

/// What answers a request for the web page or one of its files; null for any other request.
/// `sent_path` is the path before the prefix was taken off.
Handler web_page_handler(const Request& request, const std::string& sent_path);

/// A part of the web page, built into the program.
struct WebFile {
  std::string_view path;
  std::string_view digest;
  std::string_view bytes;
};

/// Null if there is none, as for every path in a build without the page.
const WebFile* find_web_file(std::string_view path);

}  // namespace fovea::server
