#include "server/api/blocks/block_reply.h"

#include <algorithm>
#include <utility>

#include "server/api/reply/parts.h"

namespace fovea::server {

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
  const auto unplaced = std::span(answer.tokens).subspan(std::min(placed_tokens_, answer.tokens.size()));
  if (!delta.reasoning.empty()) {
    write(reasoning, delta.reasoning, {}, out);
    reasoning_tokens_ = static_cast<int>(answer.tokens.size());
  }
  if (!delta.text.empty()) write(text, delta.text, unplaced.first(keeps_tokens_ ? unplaced.size() : 0), out);
  for (const CallPiece& piece : delta.calls) {
    const ToolCall& whole = answer.tool_calls[piece.index];
    if (piece.is_first) begin(call, {.id = whole.id, .name = whole.name}, out);
    if (!piece.arguments.empty()) write(call, piece.arguments, {}, out);
  }
  if (!delta.reasoning.empty() || !delta.text.empty() || !delta.calls.empty())
    placed_tokens_ = answer.tokens.size();
  if (!delta.is_end) return;

  if (blocks_.empty()) begin(text, {}, out);
  // A stop string ends a text well, but may fall inside a call.
  const bool is_complete = answer.finish_reason == FinishReason::stop &&
                           (answer.stop_string.empty() || blocks_.back().kind != call);
  end(is_complete ? AnswerBlock::State::complete : AnswerBlock::State::cut_short, out);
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
