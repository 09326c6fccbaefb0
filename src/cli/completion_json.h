#pragma once

#include <string>

#include "fovea/model.h"

namespace fovea::cli {

/// OpenAI's chat.completion object with llama-server's `timings`, on one line.
std::string completion_json(const Completion& completion, const Model& model, const std::string& model_name,
                            bool with_logprobs);

}  // namespace fovea::cli
