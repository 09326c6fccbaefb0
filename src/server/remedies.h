#pragma once

#include <string>
#include <string_view>

#include "fovea/types/error.h"

namespace fovea::server {

/// In terms of the program's flags, such as "lower -c".
std::string as_flag(const Remedy& remedy);

/// The setting that would lift a notice of a PromptCost.
Setting setting_behind(std::string_view notice);
/// The notice, with that setting's flag after it.
std::string with_its_flag(const std::string& notice);

/// The message for an HTTP client. A remedy names a request field, or else a flag of `fovea serve`.
std::string client_message(const std::exception& error);

/// Replaces that wording, for a front end that reads requests without serving HTTP. Call it before any
/// request.
void set_client_wording(std::string (*wording)(const Remedy&));

}  // namespace fovea::server
