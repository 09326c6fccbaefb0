#include "engine/answer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace fovea {
namespace {

void check_options(const GenerationOptions& options, int vocabulary_size) {
  if (options.max_tokens.value_or(0) < 0)
    fail("the most new tokens must be 0 or more, not {}", *options.max_tokens);
  if (options.logprobs.value_or(0) < 0) fail("logprobs must be 0 or more, not {}", *options.logprobs);
  for (const LogitBias& entry : options.sampling.logit_bias) {
    if (entry.id < 0 || entry.id >= vocabulary_size) {
      fail("logit_bias names token {}, outside the vocabulary of {}", entry.id, vocabulary_size);
    }
  }
}

Sampling sampling_for(int choice, Sampling settings) {
  if (settings.seed) *settings.seed += choice;
  return settings;
}

}  // namespace

Answer::Answer(const LoadedModel& model, const GenerationOptions& options, int choice, bool starts_text)
    : model_(model),
      options_(options),
      choice_(choice),
      sampler_(sampling_for(choice, options.sampling)),
      stream_(options.stop_strings),
      drops_space_(starts_text && model.tokenizer.strips_leading_space()) {
  check_options(options, model.info.vocabulary_size);
}

void Answer::begin(const Completion& prompt) {
  completion = prompt;
  clock_ = {};
  if (options_.max_tokens == 0) finish(FinishReason::max_tokens);
}

bool Answer::add_token(std::span<const float> logits, std::span<const TokenId> history) {
  require_finite(logits);
  const std::size_t dropped = completion.prompt_tokens + completion.tokens.size() - history.size();
  const auto drawable = std::min<std::size_t>(logits.size(), model_.format->tokens().sampled);
  const TokenId token = options_.choose_token ? options_.choose_token(logits)
                                              : sampler_.choose(logits.first(drawable), history, dropped);
  if (token < 0 || token >= std::ssize(logits)) fail("the chosen token {} is outside the vocabulary", token);
  completion.tokens.push_back(options_.logprobs ? with_logprobs(token, logits, *options_.logprobs)
                                                : GeneratedToken{token});

  // Other control tokens are shown: document models write their markup with them.
  const bool is_stop = std::ranges::count(model_.stop_tokens, token) > 0;
  std::string_view bytes = is_stop ? "" : model_.tokenizer.bytes(token);
  if (!is_stop && std::exchange(drops_space_, false) && bytes.starts_with(' ')) bytes.remove_prefix(1);
  emit(stream_.push(bytes), false);

  const bool stops = (is_stop && !options_.ignore_stop_tokens) || stream_.stopped();
  if (stops) {
    finish(FinishReason::stop);
  } else if (options_.cuts_answer && options_.cuts_answer(choice_, completion)) {
    finish(FinishReason::cut);
  } else if (std::ssize(completion.tokens) == options_.max_tokens) {
    finish(FinishReason::max_tokens);
  } else {
    return true;
  }
  return false;
}

void Answer::finish(FinishReason reason) {
  completion.finish_reason = reason;
  std::string rest = stream_.finish();
  completion.stop_string = stream_.stop_string();
  emit(std::move(rest), true);
}

void Answer::emit(std::string text, bool is_end) {
  if (model_.format->tokens().trims_answer) {
    // White space waits until something follows it.
    constexpr std::string_view kSpace = " \t\r\n";
    text.insert(0, held_space_);
    const std::size_t end = text.find_last_not_of(kSpace) + 1;
    held_space_ = text.substr(end);
    text.erase(end);
    if (completion.text.empty()) text.erase(0, text.find_first_not_of(kSpace));
  }
  completion.text += text;
  completion.generation_seconds = clock_.seconds();
  if (options_.on_text && !text.empty()) options_.on_text(text);
  if (options_.on_delta) options_.on_delta({choice_, completion, text, is_end});
}

}  // namespace fovea
