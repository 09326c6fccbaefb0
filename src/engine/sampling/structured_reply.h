#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "constraints/reply/splitter.h"
#include "engine/engine.h"
#include "engine/sampling/constraint.h"
#include "engine/sampling/reply_plan.h"
#include "tokenizer/text_stream.h"

namespace fovea {

/// Constrains one answer as a ReplyPlan says, and splits it into reasoning, text and tool calls.
class StructuredReply {
 public:
  /// `plan` must outlive this. Fails if it does not allow its own assistant prefix.
  StructuredReply(Engine& engine, const ReplyPlan& plan, const ConstraintOptions& options);

  bool is_constrained() const { return constraint_.has_value(); }
  /// Whether only a stop token could come next.
  bool is_exhausted() const { return constraint_ && constraint_->is_exhausted(); }

  /// Once the reasoning has spent its budget, the next token of its end, which replaces `choose`.
  std::optional<TokenId> force_token(const Tokenizer& tokenizer);

  TokenId choose(const Sampler& sampler, std::span<const float> logits, std::span<const TokenId> history,
                 std::size_t dropped);

  /// Takes the bytes of the token that was chosen.
  reply::Pieces push(std::string_view bytes);
  reply::Pieces finish();

 private:
  void follow(std::string_view bytes);
  void commit();

  std::optional<Constraint> constraint_;

  /// A caller's grammar may itself allow a text that starts like reasoning or like a call. So these follow
  /// along while they can, and take over once the splitter has seen one open.
  std::optional<Constraint> with_reasoning_;
  std::optional<Constraint> with_calls_;

  std::optional<int> reasoning_left_;       ///< tokens
  std::span<const TokenId> reasoning_end_;  ///< what has not been forced yet

  TextStream characters_;
  reply::Splitter splitter_;
};

}  // namespace fovea
