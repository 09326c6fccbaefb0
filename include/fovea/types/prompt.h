#pragma once

#include <string>
#include <variant>
#include <vector>

#include "fovea/types/image.h"

namespace fovea {

using Part = std::variant<std::string, Image>;

struct Message {
  std::string role;  ///< system, user or assistant
  std::vector<Part> parts;
};

struct Prompt {
  /// Control tokens typed in a message are ordinary text.
  std::vector<Message> messages;

  /// Skips the chat template: the parts are joined, the roles ignored and all control tokens parsed.
  /// If the text holds the model's image placeholders, the images go there.
  bool raw = false;

  ImageBudget image_budget;  ///< within ModelOptions::image_limits
};

}  // namespace fovea
