#include "server/common/blocks/conversation.h"

#include <fmt/core.h>

#include <utility>

#include "server/common/request/prompt_reader.h"

namespace fovea::server {
namespace {

void append_paragraph(std::string& text, const std::string& paragraph) {
  if (!text.empty() && !paragraph.empty()) text += "\n\n";
  text += paragraph;
}

}  // namespace

Message& Conversation::turn(const std::string& role) {
  return !messages_.empty() && messages_.back().role == role ? messages_.back() : new_turn(role);
}

Message& Conversation::new_turn(const std::string& role) {
  return messages_.emplace_back(Message{.role = role});
}

void Conversation::add_system(const std::string& sent) {
  const std::string text = without_billing_header(sent);
  if (text.empty()) return;
  std::vector<Part>& parts = turn("system").parts;
  std::string* earlier = parts.empty() ? nullptr : std::get_if<std::string>(&parts.back());
  if (earlier != nullptr) return append_paragraph(*earlier, text);
  parts.emplace_back(text);
}

void Conversation::add_reasoning(const std::string& text) {
  if (!text.empty()) append_paragraph(turn("assistant").reasoning, text);
}

void Conversation::add_tool_result(const std::string& call_id, std::vector<Part> parts) {
  messages_.push_back({.role = "tool", .parts = std::move(parts), .tool_call_id = call_id});
}

std::vector<Message> Conversation::take_messages(const Field& field) {
  if (messages_.empty()) field.refuse("is required, with at least one message");
  if (messages_.size() > kMostMessages)
    field.refuse(fmt::format("makes more than {} messages", kMostMessages));
  return std::move(messages_);
}

}  // namespace fovea::server
