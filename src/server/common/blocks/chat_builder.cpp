#include "server/common/blocks/chat_builder.h"

#include <fmt/core.h>

#include <utility>

#include "server/common/request/prompt_reader.h"

namespace fovea::server {

void append_text(std::vector<Part>& parts, const char* separator, const std::string& text) {
  std::string* earlier = parts.empty() ? nullptr : std::get_if<std::string>(&parts.back());
  if (earlier == nullptr) return parts.push_back(text);
  *earlier += separator + text;
}

Message& ChatBuilder::message_of(const std::string& role) {
  return !messages_.empty() && messages_.back().role == role ? messages_.back() : new_message(role);
}

Message& ChatBuilder::new_message(const std::string& role) {
  return messages_.emplace_back(Message{.role = role});
}

void ChatBuilder::add_system(const std::string& sent) {
  const std::string text = without_billing_header(sent);
  if (!text.empty()) append_text(message_of("system").parts, "\n\n", text);
}

void ChatBuilder::add_reasoning(const std::string& text) {
  if (text.empty()) return;
  std::string& reasoning = message_of("assistant").reasoning;
  reasoning += (reasoning.empty() ? "" : "\n\n") + text;
}

void ChatBuilder::add_tool_result(const std::string& call_id, std::vector<Part> parts) {
  messages_.push_back({.role = "tool", .parts = std::move(parts), .tool_call_id = call_id});
}

std::vector<Message> ChatBuilder::take_messages(const Field& field) {
  if (messages_.empty()) field.refuse("is required, with at least one message");
  if (messages_.size() > kMostMessages)
    field.refuse(fmt::format("makes more than {} messages", kMostMessages));
  return std::move(messages_);
}

}  // namespace fovea::server
