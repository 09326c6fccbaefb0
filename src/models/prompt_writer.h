#pragma once

#include <string>
#include <string_view>

#include "fovea/types/prompt.h"
#include "models/prompt_format.h"

namespace fovea {

/// Fails if the prompt has no messages, or is raw and has what only a template can write.
void check_prompt(const Prompt& prompt);

/// The prompt as text, with the family's placeholder for each image and video. Fails if it holds token ids.
PromptText write_prompt(const PromptFormat& format, const Prompt& prompt);

/// The same, with `marker` for every placeholder.
std::string write_prompt(const PromptFormat& format, const Prompt& prompt, std::string_view marker);

}  // namespace fovea
