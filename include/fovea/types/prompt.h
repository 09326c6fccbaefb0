#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "fovea/types/image.h"
#include "fovea/types/token.h"
#include "fovea/types/video.h"

namespace fovea {

/// Token ids are allowed only in a raw prompt without images or videos.
using Part = std::variant<std::string, Image, std::vector<TokenId>, Video>;

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  ///< JSON
};

struct Message {
  std::string role;  ///< system, user, assistant or tool
  std::vector<Part> parts;
  std::vector<ToolCall> tool_calls;  ///< of an assistant
  std::string tool_call_id;          ///< the call that a tool's message answers
  std::string reasoning;             ///< of an assistant, for the templates that show it
};

/// What follows a chat's last message.
enum class Ending : std::uint8_t {
  new_answer,
  open_message,  ///< nothing, not even its end-of-turn token: the model continues it
  closed_message,
};

struct Prompt {
  /// Control tokens typed in a message are ordinary text.
  std::vector<Message> messages;

  /// Skips the chat template: the parts are joined, the roles ignored and all control tokens parsed.
  /// If the text holds the model's image placeholders, the images go there, and likewise for videos.
  bool raw = false;

  ImageBudget image_budget;  ///< within ModelOptions::image_limits

  Ending ending = Ending::new_answer;
  std::string tools;               ///< for the chat template: a JSON array in OpenAI's form, or empty
  std::string template_variables;  ///< a JSON object, or empty

  /// One for each of ModelInfo::adapters, where 0 is off. If empty, ModelInfo::adapter_scales.
  std::vector<float> adapter_scales;
};

}  // namespace fovea
