#pragma once

#include <nlohmann/json.hpp>

#include "fovea/fovea.h"

namespace fovea::parity {

/// For each step of an answer, the tokens to report on.
using StepIds = std::vector<std::vector<TokenId>>;

/// Feeds the model the first id of each step, whatever it would have picked.
nlohmann::json force_answer(Model& model, const Prompt& prompt, const StepIds& step_ids);

/// The same through the batch API, with `offset` added to every position.
nlohmann::json force_moved_answer(Model& model, const Prompt& prompt, const StepIds& step_ids, int offset);

bool ends_answer(Model& model, const Prompt& prompt, TokenId token);

}  // namespace fovea::parity
