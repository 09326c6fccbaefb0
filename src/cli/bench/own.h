#pragma once

#include "cli/bench/question.h"
#include "cli/bench/results.h"
#include "fovea/model.h"

namespace fovea::cli {

Prompt prompt_of(const Question& question);

/// Times this process's model, stage by stage, with speculation off.
Sample time_fovea(Model& model, const Question& question);

}  // namespace fovea::cli
