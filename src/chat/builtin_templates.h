#pragma once

#include <string_view>

namespace fovea {

/// Jinja source as it is, or the source of the built-in template of this name.
/// Fails, listing the names, on text that has no Jinja tag and is none of them.
std::string_view template_source(std::string_view source_or_name);

}  // namespace fovea
