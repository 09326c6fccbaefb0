#pragma once

#include <string>

#include "fovea/model.h"
#include "server/api_error.h"
#include "server/common/blocks/block_reply.h"
#include "server/common/request/settings.h"
#include "server/responses/responses_tools.h"

namespace fovea::server {

/// OpenAI's `response` and its events.
class ResponsesReply final : public BlockReply {
 public:
  /// `echo` holds the request's fields that the response repeats. A summary is the whole reasoning once more,
  /// for the clients that read nothing else.
  ResponsesReply(Model model, const std::string& model_id, const Settings& settings, Json echo,
                 ResponsesTools tools, bool with_summary);

  Json whole(std::span<const Completion> answers) override;
  Events opening() override;
  Json blank_event(int answer, int prompt_tokens) override;
  const char* blank_event_name() const override { return "response.in_progress"; }
  Events closing(std::span<const Completion> answers) override;
  Events failure(const ApiError& error);

 private:
  void block_begins(const AnswerBlock& block, Events& out) override;
  void block_grows(const AnswerBlock& block, std::string_view piece, std::span<const GeneratedToken> tokens,
                   Events& out) override;
  void block_ends(const AnswerBlock& block, Events& out) override;

  Json response(const char* status, const Json& error = {}, const Json& incomplete_details = {}) const;
  Json item(const AnswerBlock& block, bool with_part = true) const;
  Json call_item(const AnswerBlock& block, Json fields) const;
  /// Whether it is a call whose arguments the client does not take as they are written, so not in pieces.
  bool is_translated(const AnswerBlock& block) const;
  Json part(const AnswerBlock& block) const;

  Event event(const std::string& type, Json fields);
  Event item_event(const std::string& type, const AnswerBlock& block, Json fields);
  /// Adds the event if the block has a summary.
  void summary_event(const char* type, const AnswerBlock& block, Json fields, Events& out);

  ResponsesTools tools_;
  bool with_summary_;
  Json constants_;  ///< the fields of the response that never change
  int sequence_number_ = 0;
};

}  // namespace fovea::server
