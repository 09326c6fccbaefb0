#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/prompt_text.h"

namespace fovea {

struct TemplateMessage {
  std::string role;
  std::vector<std::optional<PromptText>> parts;  ///< nullopt stands for an image
};

/// How a template expects `message.content`.
enum class ContentForm : std::uint8_t {
  parts,  ///< a list of {"type": "text", "text": ...} and {"type": "image"}
  text,   ///< one string; a message with an image part is an error
};

struct TemplateInput {
  std::vector<TemplateMessage> messages;
  ContentForm content_form = ContentForm::parts;
  bool add_generation_prompt = true;
  std::map<std::string, std::string> variables;  ///< markup such as bos_token and eos_token
};

/// A model's Jinja chat template, rendered as transformers renders it. Safe to share between threads.
class ChatTemplate {
 public:
  /// `name` stands for the template in error messages.
  ChatTemplate(std::string_view source, std::string_view name);

  /// Literal bytes of the messages stay literal, whatever the template does to them.
  PromptText render(const TemplateInput& input) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace fovea
