#pragma once

#include <exception>
#include <string>

#include "fovea/types/error.h"
#include "server/common/json.h"

namespace fovea::python {

/// In terms of the package's keyword arguments, such as "lower context".
std::string as_argument(const Remedy& remedy);

/// A notice of a PromptCost, with the argument that would lift it.
std::string with_its_argument(const std::string& notice);

/// The name of the package's exception, and its message.
server::Json error_json(const std::exception& error);

}  // namespace fovea::python
