#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea::server {

/// One part of a multipart/form-data body.
struct FormPart {
  std::string name;
  std::optional<std::string> filename;
  std::string_view content;  ///< within the body
};

/// Throws a 400 for a body that is malformed or cut short.
std::vector<FormPart> read_form(std::string_view content_type, std::string_view body);

}  // namespace fovea::server
