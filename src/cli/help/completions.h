#pragma once

#include <string>

#include "cli/help/outline.h"

namespace fovea::cli {

std::string bash_completions(const Outline& program);
std::string zsh_completions(const Outline& program);
std::string fish_completions(const Outline& program);

}  // namespace fovea::cli
