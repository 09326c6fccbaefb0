#pragma once

#include <string>
#include <vector>

#include "fovea/types/prompt.h"
#include "server/common/field.h"

// The Responses and Messages APIs both send and receive a conversation as a run of typed blocks.

namespace fovea::server {

/// Joins `text` to a final text part, because templates put nothing between parts.
void append_text(std::vector<Part>& parts, const char* separator, const std::string& text);

/// Gathers blocks into the messages that a chat template takes.
class ChatBuilder {
 public:
  /// The last message if it has this role, or else a new one.
  Message& message_of(const std::string& role);
  Message& new_message(const std::string& role);

  /// Neighbouring texts become one message of one part, since many templates take no more.
  void add_system(const std::string& sent);
  void add_reasoning(const std::string& text);
  void add_tool_result(const std::string& call_id, std::vector<Part> parts);

  /// Refuses `field` if there is none.
  std::vector<Message> take_messages(const Field& field);

 private:
  std::vector<Message> messages_;
};

}  // namespace fovea::server
