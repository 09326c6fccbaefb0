#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "checkpoint/model_folder.h"
#include "text/chat_template.h"
#include "text/tokenizer.h"

namespace fovea {

/// A checkpoint's own chat template, with its special tokens as variables.
class Conversation {
 public:
  Conversation(const ModelFolder& folder, ContentForm form);

  /// Fails if the checkpoint has no template.
  PromptText render(std::vector<TemplateMessage> messages) const;

 private:
  std::optional<ChatTemplate> template_;
  TemplateInput input_;
};

/// Replaces the placeholders in order, with expansion(0), expansion(1), ... Fails unless there are `images`.
PromptText expand_placeholders(const PromptText& text, std::string_view placeholder, std::size_t images,
                               const std::function<std::string(std::size_t)>& expansion);

/// Fails if the tokenizer lacks the token.
TokenId required_token(const Tokenizer& tokenizer, std::string_view token);

}  // namespace fovea
