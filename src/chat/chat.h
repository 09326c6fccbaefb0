#pragma once

// Turns a conversation into prompt text. template.h renders the model's Jinja chat template (jinja/).
// traits.h probes once what that template supports, adapt.h rewrites a chat to fit it, call_syntax.h
// learns how it writes tool calls, and thinking.h how it is told to reason. Text from the caller is marked as
// literal throughout, so that the tokenizer never reads control tokens in it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "chat/jinja/value.h"
#include "fovea/types/prompt.h"
#include "tokenizer/prompt_text.h"

namespace fovea {

struct ChatPart {
  PromptText text;        ///< of an image, the markup that stands for it in a plain string
  bool is_image = false;  ///< or a video
  bool is_video = false;
};

/// How a template gets `message.content`.
enum class ContentForm : std::uint8_t {
  parts,               ///< a list of {"type": "text", "text": ...}, {"type": "image"} and {"type": "video"}
  text,                ///< one string
  thinking_and_parts,  ///< as `parts`, after {"type": "thinking", "thinking": ...} with the message's
                       ///< reasoning
};

struct ChatMessage {
  std::string role;
  std::vector<ChatPart> parts;
  ContentForm form = ContentForm::parts;
  std::vector<ToolCall> tool_calls;
  std::string tool_call_id;
  std::string reasoning;
};

/// A conversation on its way to a template. Whatever the caller wrote is literal.
struct Chat {
  std::vector<ChatMessage> messages;
  Ending ending = Ending::new_answer;
  jinja::List tools;
  jinja::Dict variables;
};

/// A newline goes between neighbouring texts, and nothing around an image.
PromptText joined_text(const std::vector<ChatPart>& parts);

/// Prompt::tools, as an array of objects.
JsonDocument parse_tools(std::string_view json);

/// Prompt::tools and Prompt::template_variables, as a template gets them.
jinja::List read_tools(std::string_view json);
jinja::Dict read_template_variables(std::string_view json);

/// {"name": ..., "arguments": ...}. Arguments that are no JSON object stay a string.
jinja::Value called_function(const ToolCall& call);

/// Fails unless `text` is valid UTF-8. `what` names it in the message.
jinja::Value checked_string(PromptText text, std::string_view what);

}  // namespace fovea
