#include "engine/sampling/structured_reply.h"

#include <utility>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea {

StructuredReply::StructuredReply(Engine& engine, const ReplyPlan& plan, const ConstraintOptions& options)
    : reasoning_left_(plan.reasoning_budget), reasoning_end_(plan.reasoning_end), splitter_(plan.shape) {
  if (plan.grammar) constraint_.emplace(*plan.grammar, engine.token_trie(), options);
  ConstraintOptions fed = options;
  fed.drops_leading_space = false;
  if (plan.with_reasoning) with_reasoning_.emplace(*plan.with_reasoning, engine.token_trie(), fed);
  if (plan.with_calls) with_calls_.emplace(*plan.with_calls, engine.token_trie(), fed);
  if (plan.assistant_prefix.empty()) return;
  if (constraint_ && !constraint_->feed(plan.assistant_prefix)) {
    fail("the last message, {}, cannot be continued: it is not the start of {}",
         excerpt(plan.assistant_prefix),
         plan.shape.must_call ? "a tool call" : "an answer that the grammar or the tools allow");
  }
  follow(plan.assistant_prefix);
  splitter_.add_assistant_prefix(plan.assistant_prefix);
  commit();
}

std::optional<TokenId> StructuredReply::force_token(const Tokenizer& tokenizer) {
  if (reasoning_left_ != 0 || !splitter_.is_reasoning() || reasoning_end_.empty()) return std::nullopt;
  const TokenId token = reasoning_end_.front();
  reasoning_end_ = reasoning_end_.subspan(1);
  if (constraint_) constraint_->feed(tokenizer.bytes(token));  // reasoning may be any text
  return token;
}

TokenId StructuredReply::choose(const Sampler& sampler, std::span<const float> logits,
                                std::span<const TokenId> history, std::size_t dropped) {
  return constraint_->choose(sampler, logits, history, dropped);
}

reply::Pieces StructuredReply::push(std::string_view bytes) {
  if (splitter_.is_reasoning() && reasoning_left_ > 0) --*reasoning_left_;
  follow(bytes);
  reply::Pieces pieces = splitter_.push(characters_.push(bytes));
  commit();
  return pieces;
}

reply::Pieces StructuredReply::finish() {
  return splitter_.finish(characters_.finish());
}

void StructuredReply::follow(std::string_view bytes) {
  if (with_reasoning_ && !with_reasoning_->feed(bytes)) with_reasoning_.reset();
  if (with_calls_ && !with_calls_->feed(bytes)) {
    with_calls_.reset();
    splitter_.rule_out_calls();
  }
}

void StructuredReply::commit() {
  if (with_reasoning_ && splitter_.has_reasoned()) constraint_ = std::exchange(with_reasoning_, std::nullopt);
  if (with_calls_ && splitter_.has_calls()) constraint_ = std::exchange(with_calls_, std::nullopt);
}

}  // namespace fovea
