// The Responses API's items, as a chat.

#include "server/api/blocks/conversation.h"
#include "server/api/responses/responses_request.h"

namespace fovea::server {
namespace {

std::vector<Part> read_input_parts(const Field& content, PromptReader& reader) {
  if (content.is_text()) return {content.text()};
  if (!content.is_array()) content.refuse("must be a string or an array of parts");
  std::vector<Part> parts;
  for (const Field& part : content.items()) {
    const std::string type = part["type"].text();
    if (type == "input_text" || type == "output_text") {
      parts.emplace_back(part["text"].text());
    } else if (type == "refusal") {
      parts.emplace_back(part["refusal"].text());
    } else if (type == "input_image") {
      refuse_stored_file(part["file_id"], "image_url");
      const ImageBudget budget{.low_detail = is_low_detail(part["detail"])};
      parts.emplace_back(reader.image(part["image_url"]).with_budget(budget));
    } else if (type == "input_file") {
      refuse_stored_file(part["file_id"], "file_data");
      if (part["file_url"] && part["file_data"]) part["file_url"].refuse("cannot be combined with file_data");
      const Field data = part.first_of({"file_url", "file_data"});
      for (Image& page : reader.pages(data, is_low_detail(part["detail"])))
        parts.emplace_back(std::move(page));
    } else {
      part["type"].refuse("must be input_text, input_image, input_file, output_text or refusal");
    }
  }
  return parts;
}

void add_message_item(const Field& item, PromptReader& reader, Conversation& chat) {
  const std::string role = item["role"].text();
  if (role != "user" && role != "assistant" && role != "system" && role != "developer")
    item["role"].refuse("must be system, developer, user or assistant");
  std::vector<Part> parts = read_input_parts(item["content"], reader);
  if (role == "user") return append_parts(chat.new_turn(role), std::move(parts));
  // One answer comes as several items.
  if (role == "assistant") return append_parts(chat.turn(role), std::move(parts));
  for (Part& part : parts) {
    if (const auto* text = std::get_if<std::string>(&part)) {
      chat.add_system(*text);
    } else {
      chat.turn("system").parts.push_back(std::move(part));
    }
  }
}

ToolCall read_call_item(const Field& item) {
  ToolCall call{
      .id = item["call_id"].text(), .name = item["name"].text(), .arguments = item["arguments"].text_or("")};
  if (call.arguments.empty()) call.arguments = "{}";
  return call;
}

/// Encrypted reasoning is another server's, and no model here could read it.
void add_reasoning_item(const Field& item, Conversation& chat) {
  const std::vector<Field> content = item["content"].items();
  for (const Field& part : content.empty() ? item["summary"].items() : content)
    chat.add_reasoning(part["text"].text());
}

void add_input_item(const Field& item, PromptReader& reader, Conversation& chat) {
  const std::string type = item["type"].text_or(item["id"] && !item["role"] ? "item_reference" : "message");
  if (type == "message") {
    add_message_item(item, reader, chat);
  } else if (type == "function_call") {
    chat.turn("assistant").tool_calls.push_back(read_call_item(item));
  } else if (type == "function_call_output") {
    chat.add_tool_result(item["call_id"].text_or(""), read_input_parts(item["output"], reader));
  } else if (type == "reasoning") {
    add_reasoning_item(item, chat);
  } else if (type == "item_reference") {
    item.refuse("refers to an item, but the server stores none: send the item itself");
  } else {
    item["type"].refuse("must be message, function_call, function_call_output or reasoning");
  }
}

}  // namespace

std::vector<Message> read_responses_input(const Field& body, PromptReader& reader, bool may_shift) {
  Conversation chat;
  chat.add_system(body["instructions"].text_or(""));
  const Field input = body["input"];
  if (input.is_text()) {
    chat.new_turn("user").parts.emplace_back(input.text());
    return chat.take_messages(input);
  }
  if (input && !input.is_array()) input.refuse("must be a string or an array of items");
  for (const Field& item : input.items(kMostMessages)) {
    if (may_shift) reader.forget_pages();
    add_input_item(item, reader, chat);
  }
  return chat.take_messages(input);
}

}  // namespace fovea::server
