#include "engine/generation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/stopwatch.h"
#include "engine/sampler.h"
#include "text/text_stream.h"

namespace fovea {
namespace {

void check_options(const GenerationOptions& options) {
  if (options.max_tokens.value_or(0) < 0)
    fail("the most new tokens must be 0 or more, not {}", *options.max_tokens);
  if (options.logprobs.value_or(0) < 0) fail("logprobs must be 0 or more, not {}", *options.logprobs);
}

/// Chooses tokens and turns them into the completion's text.
class Answer {
 public:
  Answer(const LoadedModel& model, const Prompt& prompt, const GenerationOptions& options,
         Completion& completion)
      : model_(model),
        options_(options),
        completion_(completion),
        sampler_(options.sampling),
        stream_(options.stop_strings),
        drops_space_(!prompt.raw && model.tokenizer.strips_leading_space()) {}

  /// Returns whether the answer goes on.
  bool add_token(std::span<const float> logits, std::span<const TokenId> history) {
    if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) {
      fail("the model's output is not finite; its weights may be corrupt");
    }
    const TokenId token =
        options_.choose_token ? options_.choose_token(logits) : sampler_.choose(logits, history);
    if (token < 0 || token >= std::ssize(logits))
      fail("the chosen token {} is outside the vocabulary", token);
    completion_.tokens.push_back(options_.logprobs ? with_logprobs(token, logits, *options_.logprobs)
                                                   : GeneratedToken{token});
    if (std::ranges::count(model_.stop_tokens, token) > 0) return options_.ignore_stop_tokens;

    // Other control tokens are shown: document models write their markup with them.
    std::string_view bytes = model_.tokenizer.bytes(token);
    if (std::exchange(drops_space_, false) && bytes.starts_with(' ')) bytes.remove_prefix(1);
    emit(stream_.push(bytes));
    return !stream_.stopped();
  }

  void finish() { emit(stream_.finish()); }

 private:
  void emit(std::string text) {
    if (model_.format->tokens().trims_answer) {
      // White space waits until something follows it.
      constexpr std::string_view kSpace = " \t\r\n";
      text.insert(0, held_space_);
      const std::size_t end = text.find_last_not_of(kSpace) + 1;
      held_space_ = text.substr(end);
      text.erase(end);
      if (completion_.text.empty()) text.erase(0, text.find_first_not_of(kSpace));
    }
    completion_.text += text;
    if (options_.on_text && !text.empty()) options_.on_text(text);
  }

  const LoadedModel& model_;
  const GenerationOptions& options_;
  Completion& completion_;
  Sampler sampler_;
  TextStream stream_;
  bool drops_space_;
  std::string held_space_;
};

}  // namespace

Completion generate(const LoadedModel& model, Session& session, const Prompt& prompt,
                    const GenerationOptions& options) {
  const Stopwatch clock;
  check_options(options);
  Completion completion{.finish_reason = FinishReason::max_tokens};
  Answer answer(model, prompt, options, completion);
  PlannedPrompt planned = plan_prompt(model, prompt);
  require_fit(model, planned);
  completion.prompt_tokens = planned.size();
  completion.cached_tokens = session.start(std::move(planned), options.use_cache);

  Rows logits = session.advance(options);
  completion.prompt_seconds = clock.seconds();
  const int max_tokens = options.max_tokens.value_or(std::numeric_limits<int>::max());
  for (int count = 0; count < max_tokens; ++count) {
    if (count > 0) {
      if (std::ssize(session.tokens()) == model.info.context) {
        completion.finish_reason = FinishReason::context_full;
        break;
      }
      session.append(completion.tokens.back().id);
      logits = session.advance(options);
    }
    if (!answer.add_token(logits.values, session.tokens())) {
      completion.finish_reason = FinishReason::stop;
      break;
    }
  }
  answer.finish();
  completion.generation_seconds = clock.seconds() - completion.prompt_seconds;
  return completion;
}

}  // namespace fovea
