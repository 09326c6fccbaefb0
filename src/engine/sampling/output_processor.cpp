#include "engine/sampling/output_processor.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"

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

OutputProcessor::OutputProcessor(const LoadedModel& model, const GenerationOptions& options,
                                 Backpressure& backpressure, int choice, bool starts_text)
    : model_(model),
      options_(options),
      backpressure_(backpressure),
      choice_(choice),
      sampler_(sampling_for(choice, options.sampling)),
      stream_(options.stop_strings),
      drops_space_(starts_text && model.tokenizer.strips_leading_space()) {
  check_options(options, model.info.vocabulary_size);
}

void OutputProcessor::follow(Engine& engine, const ReplyPlan& plan) {
  reply_ = std::make_unique<StructuredReply>(engine, plan,
                                             ConstraintOptions{.stop_tokens = model_.stop_tokens,
                                                               .avoids_stopping = options_.ignore_stop_tokens,
                                                               .drops_leading_space = drops_space_});
}

void OutputProcessor::begin(const Completion& prompt) {
  completion = prompt;
  clock_ = {};
  if (options_.max_tokens == 0) finish(FinishReason::max_tokens);
}

int OutputProcessor::candidates_needed() const {
  return options_.logprobs || options_.choose_token || is_constrained() ? 0 : sampler_.candidates_needed();
}

bool OutputProcessor::add_token(const PassOutput& logits, int row, std::span<const TokenId> history,
                                bool holds_back) {
  send();
  const TokenId token = completion.tokens.emplace_back(choose(logits, row, history)).id;

  // Other control tokens are shown: document models write their markup with them.
  const bool is_stop = std::ranges::count(model_.stop_tokens, token) > 0;
  std::string_view bytes = is_stop ? "" : model_.tokenizer.bytes(token);
  if (!is_stop && std::exchange(drops_space_, false) && bytes.starts_with(' ')) bytes.remove_prefix(1);
  add_pieces(
      reply_ ? until_stop_string(reply_->push(bytes), false) : reply::Pieces{.text = stream_.push(bytes)},
      false);
  if (!holds_back) send();

  // A constraint that avoids stop tokens chooses one only when nothing else is left.
  const bool stops = (is_stop && (!options_.ignore_stop_tokens || is_constrained())) || stream_.stopped();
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

void OutputProcessor::finish(FinishReason reason) {
  send();
  reply::Pieces rest =
      until_stop_string(reply_ && !stream_.stopped() ? reply_->finish() : reply::Pieces(), true);
  // Text that was held back may only now have shown a stop string, and a grammar may have ended on the last
  // token allowed.
  completion.finish_reason =
      reply_ && (stream_.stopped() || reply_->is_exhausted()) ? FinishReason::stop : reason;
  completion.stop_string = stream_.stop_string();
  add_pieces(std::move(rest), true);
  send();
}

GeneratedToken OutputProcessor::choose(const PassOutput& output, int row, std::span<const TokenId> history) {
  const std::size_t dropped = completion.prompt_tokens + completion.tokens.size() - history.size();
  const int sampled = model_.format->tokens().sampled;
  std::optional<TokenId> token = reply_ ? reply_->force_token(model_.tokenizer) : std::nullopt;
  if (const auto candidates = output.candidates(row); !candidates.empty() && candidates_needed() > 0) {
    if (!token) token = sampler_.choose_from(candidates, sampled, history, dropped);
    if (token) return {*token};
  }

  const std::span<const float> logits = output.row(row);
  require_finite(logits);
  if (!token && options_.choose_token) token = options_.choose_token(logits);
  if (!token) {
    const std::span<const float> allowed = logits.first(std::min<std::size_t>(logits.size(), sampled));
    token = is_constrained() ? reply_->choose(sampler_, allowed, history, dropped)
                             : sampler_.choose(allowed, history, dropped);
  }
  if (*token < 0 || *token >= std::ssize(logits))
    fail("the chosen token {} is outside the vocabulary", *token);
  return options_.logprobs ? with_logprobs(*token, logits, *options_.logprobs) : GeneratedToken{*token};
}

reply::Pieces OutputProcessor::until_stop_string(reply::Pieces pieces, bool is_end) {
  pieces.text = stream_.push(pieces.text);
  if (is_end || !pieces.calls.empty()) pieces.text += stream_.finish();
  if (stream_.stopped()) pieces.calls.clear();
  return pieces;
}

/// White space waits until something follows it.
std::string OutputProcessor::trimmed(std::string text) {
  text.insert(0, held_space_);
  const std::size_t end = text.find_last_not_of(kWhiteSpace) + 1;
  held_space_ = text.substr(end);
  text.erase(end);
  if (completion.text.empty()) text.erase(0, text.find_first_not_of(kWhiteSpace));
  return text;
}

std::vector<CallPiece> OutputProcessor::add_calls(const std::vector<reply::CallNews>& calls) {
  std::vector<CallPiece> pieces;
  for (const reply::CallNews& news : calls) {
    const bool is_first = !news.name.empty();
    if (is_first) completion.tool_calls.push_back({random_call_id(), std::string(news.name)});
    completion.tool_calls.back().arguments += news.arguments;
    pieces.push_back({static_cast<int>(completion.tool_calls.size()) - 1, is_first, news.arguments});
  }
  return pieces;
}

void OutputProcessor::add_pieces(reply::Pieces pieces, bool is_end) {
  // A grammar decides for itself about white space.
  if (model_.format->tokens().trims_answer && !options_.grammar)
    pieces.text = trimmed(std::move(pieces.text));
  completion.reasoning += pieces.reasoning;
  completion.text += pieces.text;
  std::vector<CallPiece> calls = add_calls(pieces.calls);
  completion.generation_seconds = clock_.seconds();
  unsent_ = Update{std::move(pieces), std::move(calls), is_end};
}

void OutputProcessor::send() {
  if (!unsent_) return;
  const auto [pieces, calls, is_end] = *std::exchange(unsent_, std::nullopt);
  const Backpressure::Callback callback(backpressure_);
  if (options_.on_text && !pieces.text.empty()) options_.on_text(pieces.text);
  if (options_.on_delta)
    options_.on_delta({choice_, completion, pieces.text, is_end, pieces.reasoning, calls});
}

}  // namespace fovea
