#include "server/common/blocks/block_reply.h"

#include <utility>

#include "base/error.h"
#include "server/common/field.h"
#include "server/common/reply/parts.h"

namespace fovea::server {

Json arguments_object(const AnswerBlock& call) {
  if (call.text.empty()) return Json::object();
  if (call.state == AnswerBlock::State::complete) return Json::verbatim(call.text);
  try {
    return Json::verbatim(Field::parse(call.text).json());
  } catch (const Error&) {
    return Json::object();
  }
}

void BlockReply::follow(const Delta& delta) {
  take(delta, nullptr);
}

Events BlockReply::events(int /*answer*/, const Delta& delta) {
  Events out;
  if (!std::exchange(has_begun_, true)) answer_begins(delta.so_far, out);
  take(delta, &out);
  return out;
}

void BlockReply::take(const Delta& delta, Events* out) {
  using enum AnswerBlock::Kind;
  const Completion& answer = delta.so_far;
  if (!delta.reasoning.empty()) write(reasoning, delta.reasoning, {}, out);
  if (!delta.text.empty()) write(text, delta.text, take_text_tokens(answer), out);
  for (const CallPiece& piece : delta.calls) {
    const ToolCall& whole = answer.tool_calls[piece.index];
    if (piece.is_first) begin(call, {.id = whole.id, .name = whole.name}, out);
    if (!piece.arguments.empty()) write(call, piece.arguments, {}, out);
  }
  if (!delta.is_end) return;

  if (blocks_.empty()) begin(text, {}, out);
  const bool is_complete = answer.finish_reason == FinishReason::stop;
  end(is_complete ? AnswerBlock::State::complete : AnswerBlock::State::cut_short, out);
}

std::span<const GeneratedToken> BlockReply::take_text_tokens(const Completion& answer) {
  if (!keeps_tokens_) return {};
  if (blocks_.empty() || blocks_.back().kind == AnswerBlock::Kind::reasoning)
    placed_tokens_ = reasoning_tokens(answer, model_);
  return std::span(answer.tokens).subspan(std::exchange(placed_tokens_, answer.tokens.size()));
}

void BlockReply::begin(AnswerBlock::Kind kind, ToolCall call, Events* out) {
  if (!blocks_.empty()) end(AnswerBlock::State::complete, out);
  blocks_.push_back({.kind = kind,
                     .index = static_cast<int>(blocks_.size()),
                     .id = random_id(""),
                     .call = std::move(call)});
  if (out != nullptr) block_begins(blocks_.back(), *out);
}

void BlockReply::write(AnswerBlock::Kind kind, std::string_view piece, std::span<const GeneratedToken> tokens,
                       Events* out) {
  if (blocks_.empty() || blocks_.back().kind != kind) begin(kind, {}, out);
  AnswerBlock& block = blocks_.back();
  block.text += piece;
  block.tokens.insert(block.tokens.end(), tokens.begin(), tokens.end());
  if (out != nullptr) block_grows(block, piece, tokens, *out);
}

void BlockReply::end(AnswerBlock::State state, Events* out) {
  blocks_.back().state = state;
  if (out != nullptr) block_ends(blocks_.back(), *out);
}

}  // namespace fovea::server
