#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "chat/chat.h"

namespace fovea {

/// A Jinja chat template, rendered as transformers renders it. Safe to share between threads.
class ChatTemplate {
 public:
  /// `name` stands for the template in error messages. `special_tokens` are variables such as bos_token.
  ChatTemplate(std::string_view source, std::string_view name,
               const std::map<std::string, std::string>& special_tokens = {});

  /// Literal bytes stay literal, whatever the template does to them.
  PromptText render(Chat chat) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace fovea
