#pragma once

#include <functional>
#include <optional>

#include "fovea/documents/loop_guard.h"
#include "fovea/model.h"
#include "server/common/field.h"

namespace fovea::server {

/// What counts as a loop in an answer.
struct RepetitionRule {
  documents::LoopLimits limits;
  bool reads_markup =
      true;  ///< ignores box coordinates and allows repeated table rows; otherwise only ids count
};

/// `true` is fovea's own rule, and an object is vLLM's.
std::optional<RepetitionRule> read_repetition_rule(const Field& field, int context);

/// GenerationOptions::cuts_answer for the choices of one prompt.
std::function<bool(int, const Completion&)> loop_cutter(const RepetitionRule& rule, int choices, Model model);

}  // namespace fovea::server
