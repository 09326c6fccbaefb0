#pragma once

#include "server/api/field.h"

namespace fovea::server {

/// Refuses fields of OpenAI, llama-server and vLLM that fovea does not implement, unless they ask for
/// nothing.
void refuse_unsupported(const Field& body);

}  // namespace fovea::server
