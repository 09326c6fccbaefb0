#include "engine/generation.h"

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/utf8.h"
#include "engine/sampling/answer.h"
#include "engine/prompt/context_shift.h"
#include "engine/schedule/prefill.h"
#include "engine/speculation/speculation.h"

namespace fovea {
namespace {

constexpr int kMostChoices = 1024;

class Generation {
 public:
  Generation(Engine& engine, const Prompt& prompt, int choices, const GenerationOptions& options)
      : engine_(engine), model_(engine.model), prompt_(prompt), options_(options), session_(engine, options) {
    if (choices < 1 || choices > kMostChoices)
      fail("choices must be from 1 to {}, not {}", kMostChoices, choices);
    require_utf8(options.prediction, "the prediction");
    const bool starts_text = !prompt.raw && prompt.ending != Ending::open_message;
    for (int i = 0; i < choices; ++i)
      choices_.push_back({Answer(model_, options, session_.backpressure, i, starts_text)});
  }

  std::vector<Completion> run() {
    begin_answers(read_prompt());
    for (std::vector<Job*> jobs; options_.max_tokens != 0 && !(jobs = running_jobs()).empty();) {
      for (const Share& share : session_.advance(jobs, Output::logits)) {
        if (share.output.count() > 0) take_pass(choice_of(share.job), share.output);
      }
    }
    std::vector<Completion> completions;
    for (Choice& choice : choices_) completions.push_back(std::move(choice.answer.completion));
    return completions;
  }

 private:
  struct Choice {
    Answer answer;
    std::unique_ptr<Job> job;  ///< null once the answer has ended
    std::optional<Drafter> drafter;
    std::vector<Draft> drafts;  ///< the job's
  };

  /// Reads the prompt once for all choices, and returns the logits of their first tokens.
  HostRows read_prompt() {
    const Stopwatch clock;
    ShiftedPrompt start{plan_prompt(model_, prompt_)};
    if (options_.context_shift && start.planned.size() > model_.info.context) {
      start = shifted(0);
    }
    require_fit(model_, start.planned);
    reply_plan_ = plan_reply(model_, *engine_.grammars, prompt_, start.planned, options_);
    for (Choice& choice : choices_) {
      if (reply_plan_) choice.answer.follow(engine_, *reply_plan_);
    }
    if (start.dropped_messages > 0) ++engine_.context_shifts;
    Completion common{.prompt_tokens = start.planned.size(), .dropped_messages = start.dropped_messages};

    auto job = std::make_unique<Job>(engine_.scheduler, session_.backpressure, std::move(start.planned),
                                     options_.use_cache, options_.cache_salt);
    HostRows logits;
    common.cached_tokens =
        session_.read_prompt(*job, Output::logits, [&](Share& share) { logits = std::move(share.output); });
    common.prompt_seconds = clock.seconds();
    for (std::size_t i = choices_.size() - 1; i > 0; --i) choices_[i].job = std::make_unique<Job>(*job);
    choices_.front().job = std::move(job);
    for (Choice& choice : choices_) choice.answer.begin(common);
    return logits;
  }

  /// All first tokens go out before the sources of drafts are built, which may take long.
  void begin_answers(const HostRows& logits) {
    if (options_.max_tokens == 0) return;
    for (Choice& choice : choices_) add_token(choice, logits.values);
    for (Choice& choice : choices_) {
      if (!choice.job) continue;
      start_drafter(choice);
      draft(choice);
    }
  }

  void start_drafter(Choice& choice) {
    if (drafts_wanted(choice) < 1) return;
    const std::vector<GeneratedToken>& written = choice.answer.completion.tokens;
    if (!sources_)
      sources_ = draft_sources(model_, choice.job->prompt, static_cast<int>(written.size()), options_);
    if (!sources_) return;
    choice.drafter.emplace(sources_);
    for (const GeneratedToken& token : written) choice.drafter->add(token.id);
  }

  /// The next pass gives one token without any draft.
  int drafts_wanted(const Choice& choice) const {
    return options_.max_tokens.value_or(INT_MAX) - static_cast<int>(choice.answer.completion.tokens.size()) -
           1;
  }

  /// Takes a token from each row of `logits`, as a pass of its own would have, until one is not the next
  /// draft.
  void take_pass(Choice& choice, const HostRows& logits) {
    Completion& completion = choice.answer.completion;
    ++completion.passes;
    for (const Draft& guess : choice.drafts)
      count(guess, &DraftCount::drafted, completion, engine_.drafted_tokens);
    for (int row = 0; add_token(choice, logits.row(row)); ++row) {
      const int drafted = static_cast<int>(choice.drafts.size());
      if (row == drafted || choice.drafts[row].token != completion.tokens.back().id) {
        if (drafted > 0) choice.drafter->settle(drafted, row);
        return draft(choice);
      }
      choice.job->keep_draft();
      count(choice.drafts[row], &DraftCount::accepted, completion, engine_.accepted_tokens);
    }
  }

  static void count(const Draft& guess, int DraftCount::*figure, Completion& completion,
                    std::atomic<std::int64_t>& total) {
    ++(completion.drafts.*figure);
    if (guess.is_predicted) ++(completion.prediction_drafts.*figure);
    ++total;
  }

  /// Returns whether the answer goes on.
  bool add_token(Choice& choice, std::span<const float> logits) {
    Job& job = *choice.job;
    Completion& completion = choice.answer.completion;
    if (!choice.answer.add_token(logits, job.prompt.tokens)) {
      choice.job.reset();
    } else if (job.prompt.size() < model_.info.context) {
      job.prompt.append(completion.tokens.back().id);
    } else if (!options_.context_shift || !shift(job, completion)) {
      choice.job.reset();
      choice.answer.finish(FinishReason::context_full);
    }
    if (choice.drafter) choice.drafter->add(completion.tokens.back().id);
    return choice.job != nullptr;
  }

  void draft(Choice& choice) const {
    if (!choice.drafter) return;
    Job& job = *choice.job;
    const int streams = engine_.scheduler.streams();
    const int most = std::min(drafts_wanted(choice), room_for_drafts(model_, job.prompt, streams));
    choice.drafts = choice.drafter->draft(most, streams);
    job.drafts.clear();
    for (const Draft& guess : choice.drafts) job.drafts.push_back(guess.token);
  }

  /// Makes the job a shorter chat and the answer so far, if there is one that fits.
  bool shift(Job& job, Completion& completion) {
    const int written = static_cast<int>(completion.tokens.size());
    ShiftedPrompt shorter = shifted(written);
    if (shorter.planned.size() + written > model_.info.context) return false;
    for (const GeneratedToken& token : completion.tokens) shorter.planned.append(token.id);
    completion.dropped_messages = shorter.dropped_messages;
    job.replace(std::move(shorter.planned));
    ++engine_.context_shifts;
    return true;
  }

  /// Every shift reads the whole chat again, so it leaves room for the answer, up to an eighth of the
  /// context.
  ShiftedPrompt shifted(int written) const {
    const int context = model_.info.context;
    const int room = std::min(context / 8, options_.max_tokens.value_or(INT_MAX) - written);
    return shift_to_fit(model_, prompt_, context - written - room);
  }

  std::vector<Job*> running_jobs() const {
    std::vector<Job*> jobs;
    for (const Choice& choice : choices_) {
      if (choice.job) jobs.push_back(choice.job.get());
    }
    return jobs;
  }

  Choice& choice_of(const Job* job) {
    return *std::ranges::find(choices_, job, [](const Choice& choice) { return choice.job.get(); });
  }

  Engine& engine_;
  const LoadedModel& model_;
  const Prompt& prompt_;
  const GenerationOptions& options_;
  Session session_;
  std::shared_ptr<const DraftSources> sources_;
  std::unique_ptr<const ReplyPlan> reply_plan_;
  std::vector<Choice> choices_;
};

}  // namespace

std::vector<Completion> generate(Engine& engine, const Prompt& prompt, int choices,
                                 const GenerationOptions& options) {
  return Generation(engine, prompt, choices, options).run();
}

}  // namespace fovea
