#include "engine/generation.h"

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/utf8.h"
#include "engine/prompt/context_shift.h"
#include "engine/sampling/output_processor.h"
#include "engine/schedule/prefill.h"
#include "engine/speculation/mtp.h"
#include "engine/speculation/speculation.h"

namespace fovea {
namespace {

constexpr int kMostChoices = 1024;

/// One request, from its prefill to its last token.
class Generation {
 public:
  Generation(Engine& engine, const Prompt& prompt, int choices, const GenerationOptions& options)
      : engine_(engine),
        model_(engine.model),
        prompt_(prompt),
        options_(options),
        prefill_(engine, options, backpressure_) {
    if (choices < 1 || choices > kMostChoices)
      fail("choices must be from 1 to {}, not {}", kMostChoices, choices);
    require_utf8(options.prediction, "the prediction");
    const bool starts_text = !prompt.raw && prompt.ending != Ending::open_message;
    for (int i = 0; i < choices; ++i)
      choices_.push_back({OutputProcessor(model_, options, backpressure_, i, starts_text)});
  }

  std::vector<Completion> run(PlannedPrompt planned) try {
    sample_first_tokens(prefill(std::move(planned)));
    for (std::vector<ScheduledSequence*> running;
         options_.max_tokens != 0 && !(running = unfinished_sequences()).empty();) {
      // Tokens that were held back go out while the GPU runs the next step, unless that has to wait.
      if (Runtime::get().device_lock.is_held()) send_tokens();
      const std::vector<BatchEntry> entries = start_decode_step(running);
      send_tokens();
      engine_.batcher.wait(entries);
      for (const BatchEntry& entry : entries) {
        if (entry.output.count() > 0) sample_and_verify(choice_of(entry.sequence), entry);
      }
    }
    std::vector<Completion> completions;
    for (RunningChoice& choice : choices_) completions.push_back(std::move(choice.output.completion));
    return completions;
  } catch (const EngineFailure&) {
    for (ScheduledSequence* sequence : unfinished_sequences()) sequence->withdraw_from_prefix_cache();
    throw;
  }

 private:
  struct RunningChoice {
    OutputProcessor output;
    std::unique_ptr<ScheduledSequence> sequence;  ///< null once the answer has ended
    std::optional<Drafter> drafter;
    std::optional<MtpPolicy> mtp;
    std::vector<DraftToken> drafts;  ///< of its next pass
  };

  /// Prefills the prompt once and forks it for each choice. Returns the logits of their first tokens.
  PassOutput prefill(PlannedPrompt planned) {
    const Stopwatch clock;
    ShiftedPrompt start{std::move(planned)};
    const bool is_too_long = start.planned.size() > model_.info.context || start.planned.has_squeezed_clips;
    if (options_.context_shift && is_too_long) start = shifted(0);
    require_fit(model_, start.planned);
    reply_plan_ = plan_reply(model_, *engine_.grammars, prompt_, start.planned, options_);
    for (RunningChoice& choice : choices_) {
      if (reply_plan_) choice.output.follow(engine_, *reply_plan_);
    }
    if (start.dropped_messages > 0) ++engine_.context_shifts;
    Completion common{.prompt_tokens = start.planned.size(), .dropped_messages = start.dropped_messages};

    std::unique_ptr<ScheduledSequence>& first = choices_.front().sequence;
    first = std::make_unique<ScheduledSequence>(engine_.scheduler, backpressure_, std::move(start.planned),
                                                options_.use_cache, options_.cache_salt);
    first->candidates = choices_.front().output.candidates_needed();
    PassOutput logits;
    common.cached_tokens =
        prefill_.run(*first, Output::logits, [&](BatchEntry& chunk) { logits = std::move(chunk.output); });
    common.prompt_seconds = clock.seconds();
    for (std::size_t i = choices_.size() - 1; i > 0; --i)
      choices_[i].sequence = std::make_unique<ScheduledSequence>(*first);
    for (RunningChoice& choice : choices_) choice.output.begin(common);
    return logits;
  }

  /// Starts one forward pass for those of `running` that get their KV blocks. While a token is unsent, it
  /// starts nothing that could take long.
  std::vector<BatchEntry> start_decode_step(std::span<ScheduledSequence* const> running) {
    const bool may_wait = !has_unsent_tokens();
    Scheduler::Reservation reservation(engine_.scheduler, running, options_.stop, may_wait);
    std::vector<BatchEntry> entries;
    for (ScheduledSequence* sequence : reservation.sequences()) {
      // After a preemption or a context shift, a sequence first recomputes what the prefix cache lacks.
      if (sequence->uncomputed_tokens() > 1)
        return may_wait ? prefill_.step(reservation, Output::logits) : std::vector<BatchEntry>{};
      entries.emplace_back(*sequence);
    }
    engine_.batcher.start(entries);
    return entries;
  }

  bool has_unsent_tokens() const {
    return std::ranges::any_of(choices_,
                               [](const RunningChoice& choice) { return choice.output.has_unsent(); });
  }

  void send_tokens() {
    if (!has_unsent_tokens()) return;
    for (RunningChoice& choice : choices_) choice.output.send();
    throw_if_stopped(options_.stop);
  }

  /// Samples a token from each row of logits, just as without speculation, until one differs from the next
  /// draft.
  void sample_and_verify(RunningChoice& choice, const BatchEntry& entry) {
    Completion& completion = choice.output.completion;
    ++completion.passes;
    const bool is_by_mtp = choice.sequence->mtp_drafts > 0;
    if (is_by_mtp) {
      for (const TokenId token : choice.sequence->drafts) choice.drafts.push_back({token});
    }
    for (const DraftToken& draft : choice.drafts)
      count(draft, &DraftCount::drafted, completion, engine_.drafted_tokens);
    const int drafted = static_cast<int>(choice.drafts.size());
    for (int accepted = 0; sample(choice, entry.output, accepted, entry.was_left_running); ++accepted) {
      if (accepted == drafted || choice.drafts[accepted].token != completion.tokens.back().id) {
        if (drafted > 0 && is_by_mtp) choice.mtp->record_acceptance(drafted, accepted);
        if (drafted > 0 && !is_by_mtp) choice.drafter->record_acceptance(drafted, accepted);
        return propose_drafts(choice);
      }
      choice.sequence->accept_draft();
      count(choice.drafts[accepted], &DraftCount::accepted, completion, engine_.accepted_tokens);
    }
  }

  /// Samples one token, and streams it unless `holds_back`. Returns whether the answer goes on.
  bool sample(RunningChoice& choice, const PassOutput& logits, int row, bool holds_back) {
    ScheduledSequence& sequence = *choice.sequence;
    Completion& completion = choice.output.completion;
    if (!choice.output.add_token(logits, row, sequence.prompt.tokens, holds_back)) {
      choice.sequence.reset();
    } else if (sequence.prompt.size() < model_.info.context) {
      sequence.prompt.append(completion.tokens.back().id);
    } else if (!options_.context_shift || !shift_context(sequence, completion)) {
      choice.sequence.reset();
      choice.output.finish(FinishReason::context_full);
    }
    if (choice.drafter) choice.drafter->add(completion.tokens.back().id);
    if (choice.sequence) choice.sequence->candidates = choice.output.candidates_needed();
    return choice.sequence != nullptr;
  }

  /// All first tokens are streamed before the drafters index the prompt, which may take long.
  void sample_first_tokens(const PassOutput& logits) {
    if (options_.max_tokens == 0) return;
    for (RunningChoice& choice : choices_) sample(choice, logits, 0, false);
    for (RunningChoice& choice : choices_) {
      if (!choice.sequence) continue;
      start_drafter(choice);
      propose_drafts(choice);
    }
  }

  void start_drafter(RunningChoice& choice) {
    if (drafts_wanted(choice) < 1) return;
    const std::vector<GeneratedToken>& generated = choice.output.completion.tokens;
    if (!sources_)
      sources_ = draft_sources(model_, choice.sequence->prompt, static_cast<int>(generated.size()), options_);
    if (!sources_) return;
    choice.drafter.emplace(sources_);
    if (model_.network.decoder.mtp) choice.mtp.emplace(model_.network.decoder);
    for (const GeneratedToken& token : generated) choice.drafter->add(token.id);
  }

  /// A pass gives one token without any draft.
  int drafts_wanted(const RunningChoice& choice) const {
    return options_.max_tokens.value_or(INT_MAX) - static_cast<int>(choice.output.completion.tokens.size()) -
           1;
  }

  void propose_drafts(RunningChoice& choice) const {
    if (!choice.drafter) return;
    ScheduledSequence& sequence = *choice.sequence;
    const int batch_size = engine_.scheduler.decoding_sequences();
    const int most = std::min(drafts_wanted(choice), room_for_drafts(model_, sequence.prompt, batch_size));
    choice.drafts = choice.drafter->draft(most, batch_size);
    choice.drafts.resize(usable_drafts(model_, static_cast<int>(choice.drafts.size())));
    sequence.drafts.clear();
    for (const DraftToken& draft : choice.drafts) sequence.drafts.push_back(draft.token);
    // Drafts that were looked up cost nothing, so they come first.
    sequence.mtp_drafts =
        choice.mtp && choice.drafts.empty() ? usable_drafts(model_, choice.mtp->drafts(most, batch_size)) : 0;
  }

  static void count(const DraftToken& draft, int DraftCount::*figure, Completion& completion,
                    std::atomic<std::int64_t>& total) {
    ++(completion.drafts.*figure);
    if (draft.is_predicted) ++(completion.prediction_drafts.*figure);
    ++total;
  }

  /// Replaces the sequence by a shorter chat and the answer so far. False if no such chat fits.
  bool shift_context(ScheduledSequence& sequence, Completion& completion) {
    const int generated = static_cast<int>(completion.tokens.size());
    ShiftedPrompt shorter = shifted(generated);
    if (shorter.planned.size() + generated > model_.info.context) return false;
    for (const GeneratedToken& token : completion.tokens) shorter.planned.append(token.id);
    completion.dropped_messages = shorter.dropped_messages;
    sequence.replace(std::move(shorter.planned));
    ++engine_.context_shifts;
    return true;
  }

  /// Every shift costs a prefill of the whole chat, so it leaves up to an eighth of the context for the
  /// answer.
  ShiftedPrompt shifted(int generated) const {
    const int context = model_.info.context;
    const int room = std::min(context / 8, options_.max_tokens.value_or(INT_MAX) - generated);
    return shift_to_fit(model_, prompt_, context - generated - room);
  }

  std::vector<ScheduledSequence*> unfinished_sequences() const {
    std::vector<ScheduledSequence*> sequences;
    for (const RunningChoice& choice : choices_) {
      if (choice.sequence) sequences.push_back(choice.sequence.get());
    }
    return sequences;
  }

  RunningChoice& choice_of(const ScheduledSequence* sequence) {
    return *std::ranges::find(choices_, sequence,
                              [](const RunningChoice& choice) { return choice.sequence.get(); });
  }

  Engine& engine_;
  const LoadedModel& model_;
  const Prompt& prompt_;
  const GenerationOptions& options_;
  Backpressure backpressure_;
  Prefill prefill_;
  std::shared_ptr<const DraftSources> sources_;
  std::unique_ptr<const ReplyPlan> reply_plan_;
  std::vector<RunningChoice> choices_;
};

}  // namespace

std::vector<Completion> generate(Engine& engine, const Prompt& prompt, PlannedPrompt planned, int choices,
                                 const GenerationOptions& options) {
  return Generation(engine, prompt, choices, options).run(std::move(planned));
}

}  // namespace fovea
