#pragma once

#include "engine/schedule/prefill.h"

namespace fovea::test {

/// What the MTP layer guesses after the prompt and `answer`.
inline std::vector<TokenId> mtp_drafts_after(Engine& engine, const Prompt& prompt,
                                             std::span<const TokenId> answer, int count) {
  PlannedPrompt planned = plan_prompt(engine.model, prompt);
  for (const TokenId token : answer.first(answer.size() - 1)) planned.append(token);
  Backpressure backpressure;
  const GenerationOptions options;
  ScheduledSequence sequence(engine.scheduler, backpressure, std::move(planned), true);
  Prefill(engine, options, backpressure).run(sequence, Output::logits, [](BatchEntry&) {});
  sequence.prompt.append(answer.back());
  sequence.mtp_drafts = count;
  const Scheduler::Reservation reservation(engine.scheduler, std::array{&sequence}, {});
  BatchEntry entry(sequence);
  engine.batcher.run({&entry, 1});
  return sequence.drafts;
}

}  // namespace fovea::test
