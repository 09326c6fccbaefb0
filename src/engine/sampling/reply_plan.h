#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "constraints/reply/shape.h"
#include "engine/prompt/planner.h"
#include "engine/sampling/grammar_cache.h"
#include "fovea/types/generation.h"

namespace fovea {

/// The grammar that constrains a request's answers, and how they split into reasoning, text and tool calls.
struct ReplyPlan {
  reply::ReplyShape shape;
  std::optional<Grammar> grammar;
  std::string assistant_prefix;  ///< the open message, with which each answer starts

  /// Parts of `grammar`, if it has a caller's text as another choice.
  std::optional<Grammar> with_reasoning;
  std::optional<Grammar> with_calls;

  std::optional<int> reasoning_budget;
  std::vector<TokenId> reasoning_end;  ///< what is forced once the budget is spent
};

/// Null if an answer is just free text. Fails on options that cannot be honoured.
std::unique_ptr<const ReplyPlan> plan_reply(const LoadedModel& model, GrammarCache& grammars,
                                            const Prompt& prompt, const PlannedPrompt& planned,
                                            const GenerationOptions& options);

}  // namespace fovea
