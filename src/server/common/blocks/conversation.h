#pragma once

#include <string>
#include <vector>

#include "fovea/types/prompt.h"
#include "server/common/field.h"

// The Responses and Messages APIs both send and receive a conversation as a run of typed blocks.

namespace fovea::server {

/// Gathers blocks into the messages that a chat template takes.
class Conversation {
 public:
  /// The last message if it has this role, or else a new one.
  Message& turn(const std::string& role);
  Message& new_turn(const std::string& role);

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
