#include "models/common/conversation.h"

#include "base/error.h"

namespace fovea {

Conversation::Conversation(const ModelFolder& folder, ContentForm form)
    : input_{.content_form = form, .variables = folder.special_tokens()} {
  if (const auto source = folder.chat_template()) template_.emplace(*source, "the model's chat template");
}

PromptText Conversation::render(std::vector<TemplateMessage> messages) const {
  if (!template_) fail("the model has no chat template; write the prompt out in full and use --raw");
  TemplateInput input = input_;
  input.messages = std::move(messages);
  return template_->render(input);
}

PromptText expand_placeholders(const PromptText& text, std::string_view placeholder, std::size_t images,
                               const std::function<std::string(std::size_t)>& expansion) {
  PromptText expanded;
  std::size_t found = 0;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find_markup(placeholder, from)) != std::string::npos; ++found) {
    expanded += text.substr(from, at - from);
    if (found < images) expanded += PromptText::markup(expansion(found));
    from = at + placeholder.size();
  }
  if (found != images)
    fail("the prompt has {} {} placeholder(s) for {} image(s)", found, placeholder, images);
  return expanded += text.substr(from);
}

TokenId required_token(const Tokenizer& tokenizer, std::string_view token) {
  const std::optional<TokenId> id = tokenizer.find(token);
  if (!id) fail("tokenizer.json has no token {}, which this architecture needs", token);
  return *id;
}

}  // namespace fovea
