#include "server/web/web_files.h"

#include <algorithm>
#include <vector>

namespace fovea::server {

const WebFile* find_web_file(std::string_view path) {
  static const std::vector<WebFile> kFiles = {
#include "web_files.inc"
  };
  const auto found = std::ranges::find(kFiles, path, &WebFile::path);
  return found == kFiles.end() ? nullptr : &*found;
}

}  // namespace fovea::server
