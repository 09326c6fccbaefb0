// The Responses API's items, as a chat.

#include <algorithm>
#include <array>

#include "server/common/blocks/chat_builder.h"
#include "server/responses/responses_request.h"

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
      append_parts(parts, reader.images(part["image_url"], is_low_detail(part["detail"])));
    } else if (type == "input_video") {
      parts.emplace_back(reader.video(part));
    } else if (type == "input_file") {
      refuse_stored_file(part["file_id"], "file_data");
      if (part["file_url"] && part["file_data"]) part["file_url"].refuse("cannot be combined with file_data");
      const Field data = part.first_of({"file_url", "file_data"});
      append_parts(parts, reader.pages(data, is_low_detail(part["detail"])));
    } else {
      part["type"].refuse("must be input_text, input_image, input_video, input_file, output_text or refusal");
    }
  }
  return parts;
}

void add_message_item(const Field& item, PromptReader& reader, ChatBuilder& chat) {
  const std::string role = item["role"].one_of({"system", "developer", "user", "assistant"});
  refuse_stray_images(item);
  std::vector<Part> parts = read_input_parts(item["content"], reader);
  if (role == "user") return append_parts(chat.new_message(role).parts, std::move(parts));
  // One answer comes as several items.
  if (role == "assistant") return append_parts(chat.message_of(role).parts, std::move(parts));
  for (Part& part : parts) {
    if (const auto* text = std::get_if<std::string>(&part)) {
      chat.add_system(*text);
    } else {
      chat.message_of("system").parts.push_back(std::move(part));
    }
  }
}

/// The definitions themselves have joined the request's tools.
std::string found_tools_text(const Field& found, const ResponsesTools& tools) {
  std::string names;
  for (const Field& tool : found.items()) {
    const bool is_group = tool["type"].text() == "namespace";
    for (const Field& member : is_group ? tool["tools"].items() : std::vector{tool}) {
      if (member["name"])
        names += "\n" + tools.model_name(member["name"].text(), is_group ? tool["name"].text() : "");
    }
  }
  return names.empty() ? "No tool was found." : "These tools can now be called:" + names;
}

/// Returns false for an item that is neither a call nor a call's output.
bool add_tool_item(const Field& item, const std::string& type, PromptReader& reader,
                   const ResponsesTools& tools, ChatBuilder& chat) {
  const auto add_call = [&](std::string name, std::string arguments) {
    chat.message_of("assistant")
        .tool_calls.push_back({item["call_id"].text(), std::move(name), std::move(arguments)});
  };
  if (type == "function_call") {
    add_call(tools.model_name(item["name"].text(), item["namespace"].text_or("")),
             read_arguments(item["arguments"]));
  } else if (type == "custom_tool_call") {
    add_call(tools.model_name(item["name"].text(), item["namespace"].text_or("")),
             Json::object({{"input", item["input"].text()}}).text());
  } else if (type == "local_shell_call") {
    add_call("local_shell", read_arguments(item["action"]));
  } else if (type == "function_call_output" || type == "custom_tool_call_output") {
    chat.add_tool_result(item["call_id"].text_or(""), read_input_parts(item["output"], reader));
  } else if (type == "tool_search_call") {  // one that another server ran has no id
    if (item["call_id"]) add_call(kToolSearch, read_arguments(item["arguments"]));
  } else if (type == "tool_search_output") {
    if (item["call_id"])
      chat.add_tool_result(item["call_id"].text(), {found_tools_text(item["tools"], tools)});
  } else {
    // The first has joined the request's tools. The others tell only that another server ran a hosted tool.
    constexpr std::array kSkipped = {"additional_tools", "web_search_call", "file_search_call",
                                     "code_interpreter_call", "image_generation_call"};
    return std::ranges::count(kSkipped, type) > 0;
  }
  return true;
}

/// Encrypted reasoning is another server's, and no model here could read it.
void add_reasoning_item(const Field& item, ChatBuilder& chat) {
  const std::vector<Field> content = item["content"].items();
  for (const Field& part : content.empty() ? item["summary"].items() : content)
    chat.add_reasoning(part["text"].text());
}

void add_input_item(const Field& item, PromptReader& reader, const ResponsesTools& tools, ChatBuilder& chat) {
  const std::string type = item["type"].text_or(item["id"] && !item["role"] ? "item_reference" : "message");
  if (type == "message") {
    add_message_item(item, reader, chat);
  } else if (type == "reasoning") {
    add_reasoning_item(item, chat);
  } else if (type == "item_reference") {
    item.refuse("refers to an item, but the server stores none: send the item itself");
  } else if (!add_tool_item(item, type, reader, tools, chat)) {
    item["type"].refuse(
        "must be message, reasoning, or a call or an output of a function, a custom tool or a tool search");
  }
}

}  // namespace

std::vector<Message> read_responses_input(const Field& body, PromptReader& reader,
                                          const ResponsesTools& tools, bool may_shift) {
  ChatBuilder chat;
  chat.add_system(body["instructions"].text_or(""));
  const Field input = body["input"];
  if (input.is_text()) {
    chat.new_message("user").parts.emplace_back(input.text());
    return chat.take_messages(input);
  }
  if (input && !input.is_array()) input.refuse("must be a string or an array of items");
  for (const Field& item : input.items(kMostMessages)) {
    if (may_shift) reader.forget_pages();
    add_input_item(item, reader, tools, chat);
  }
  return chat.take_messages(input);
}

}  // namespace fovea::server
