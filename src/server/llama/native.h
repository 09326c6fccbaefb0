#pragma once

#include <string>
#include <vector>

#include "server/common/job.h"
#include "server/common/reply/format.h"

namespace fovea::server {

/// llama-server's own reply to /completion. One answer is an object, and several are an array.
class NativeReply final : public ReplyFormat {
 public:
  /// `body` may ask for token ids, or for only some fields.
  NativeReply(const Service& service, const Job& job, Settings settings, const Field& body);

  Json whole(std::span<const Completion> answers) override;
  Json blank_event(int answer, int prompt_tokens) override;
  Events events(int answer, const Delta& delta) override;

 private:
  /// The result without `text` and `tokens` is a stream's last event.
  Json result(int answer, const Completion& completion, std::string_view text,
              std::span<const GeneratedToken> tokens) const;
  Json piece(int answer, const Completion& so_far, std::string_view text,
             std::span<const GeneratedToken> tokens) const;
  Json content(int answer, const Completion& so_far, std::string_view text,
               std::span<const GeneratedToken> tokens) const;

  void add_probabilities(Json& object, std::span<const GeneratedToken> tokens) const;

  const Service& service_;
  const Job& job_;
  Settings settings_;
  bool has_token_ids_;
  std::vector<std::string> wanted_fields_;
};

}  // namespace fovea::server
