#pragma once

#include <string_view>

#include "server/common/field.h"

namespace fovea::server {

/// Refuses the field if it is given, unless as the JSON value `neutral`.
void refuse_unless(const Field& field, std::string_view neutral, std::string_view reason);

/// Refuses fields of OpenAI, llama-server and vLLM that fovea does not implement, unless they have a neutral
/// value.
void refuse_unsupported(const Field& body);

}  // namespace fovea::server
