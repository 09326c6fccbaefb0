#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/model.h"
#include "server/common/reply/format.h"

namespace fovea::server {

/// A content block: consecutive output of one kind.
struct AnswerBlock {
  enum class Kind : std::uint8_t { reasoning, text, call };
  enum class State : std::uint8_t { open, complete, cut_short };

  Kind kind = Kind::text;
  int index = 0;
  State state = State::open;
  std::string id;                      ///< random, for an API that wants one
  std::string text;                    ///< of a call, its arguments
  ToolCall call;                       ///< without them
  std::vector<GeneratedToken> tokens;  ///< of a text, if log-probabilities were asked for
};

/// A call's arguments where an API needs an object: an empty one if they broke off.
Json arguments_object(const AnswerBlock& call);

/// Cuts one answer into blocks, in the order in which the model wrote them. A whole reply is built from the
/// same deltas as a stream, so the two cannot differ. Every answer has at least one block.
class BlockReply : public ReplyFormat {
 public:
  void follow(const Delta& delta) final;
  Events events(int answer, const Delta& delta) final;

 protected:
  BlockReply(Model model, bool keeps_tokens) : model_(std::move(model)), keeps_tokens_(keeps_tokens) {}

  /// Each adds a stream's events to `out`. The first is called after prefill.
  virtual void answer_begins(const Completion& /*so_far*/, Events& /*out*/) {}
  virtual void block_begins(const AnswerBlock& block, Events& out) = 0;
  virtual void block_grows(const AnswerBlock& block, std::string_view piece,
                           std::span<const GeneratedToken> tokens, Events& out) = 0;
  virtual void block_ends(const AnswerBlock& block, Events& out) = 0;

  const std::vector<AnswerBlock>& blocks() const { return blocks_; }

  const Model model_;

 private:
  /// `out` is null for a whole reply.
  void take(const Delta& delta, Events* out);
  /// Those since the last text, or since the reasoning.
  std::span<const GeneratedToken> take_text_tokens(const Completion& answer);
  void begin(AnswerBlock::Kind kind, ToolCall call, Events* out);
  void write(AnswerBlock::Kind kind, std::string_view piece, std::span<const GeneratedToken> tokens,
             Events* out);
  void end(AnswerBlock::State state, Events* out);

  const bool keeps_tokens_;
  std::vector<AnswerBlock> blocks_;
  bool has_begun_ = false;
  std::size_t placed_tokens_ = 0;  ///< later ones have not shown in any block yet
};

}  // namespace fovea::server
