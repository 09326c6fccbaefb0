#pragma once

#include <string>
#include <string_view>

namespace fovea::documents::markup {

/// Decodes HTML's numeric character references and the common named ones. Any other stays as it is.
std::string without_entities(std::string_view html);

}  // namespace fovea::documents::markup
