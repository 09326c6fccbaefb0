#pragma once

#include <string_view>

namespace fovea::server {

/// A part of the web page, built into the program.
struct WebFile {
  std::string_view path;
  std::string_view digest;
  std::string_view bytes;
};

/// Null if there is none, as for every path in a build without the page.
const WebFile* find_web_file(std::string_view path);

}  // namespace fovea::server
