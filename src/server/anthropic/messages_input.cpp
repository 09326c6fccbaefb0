// Anthropic's messages and their blocks, as a chat.

#include "server/anthropic/messages_request.h"
#include "server/common/blocks/chat_builder.h"
#include "server/common/request/settings.h"

namespace fovea::server {
namespace {

/// The field that holds a picture's or a PDF's bytes, or their URL.
Field media_of(const Field& source, std::string_view complaint) {
  refuse_stored_file(source["file_id"], "base64");
  const std::string type = source["type"].text();
  if (type != "base64" && type != "url") source["type"].refuse(complaint);
  return source[type == "url" ? "url" : "data"];
}

/// Empty for a string.
std::vector<Field> blocks_of(const Field& content) {
  if (content.is_text()) return {};
  if (!content.is_array()) content.refuse("must be a string or an array of blocks");
  return content.items();
}

class MessagesReader {
 public:
  explicit MessagesReader(PromptReader& reader) : reader_(reader) {}

  void add_system(const Field& content) {
    if (content.is_text()) chat.add_system(content.text());
    for (const Field& block : blocks_of(content)) {
      block["type"].one_of({"text"});
      chat.add_system(block["text"].text());
    }
  }

  /// As with Anthropic, neighbouring messages of one role are one turn.
  void add_message(const Field& message) {
    const std::string role = message["role"].one_of({"user", "assistant", "system"});
    const Field content = message["content"];
    refuse_stray_images(message);
    if (role == "system") return add_system(content);
    const std::vector<Field> blocks = blocks_of(content);
    if (blocks.empty()) append_parts(chat.message_of(role).parts, parts(content));
    for (const Field& block : blocks) add_block(block, role);
  }

  ChatBuilder chat;

 private:
  void add_block(const Field& block, const std::string& role) {
    const std::string type = block["type"].text();
    const auto require_role = [&](const std::string& wanted) {
      if (role != wanted) block["type"].refuse("belongs in a message of the " + wanted);
    };
    if (type == "tool_result") {
      require_role("user");
      chat.add_tool_result(block["tool_use_id"].text(), result_parts(block));
    } else if (type == "tool_use") {
      require_role("assistant");
      if (!block["input"].is_object()) block["input"].refuse("must be an object");
      chat.message_of(role).tool_calls.push_back(
          {block["id"].text(), block["name"].text(), block["input"].json()});
    } else if (type == "thinking") {
      require_role("assistant");
      chat.add_reasoning(block["thinking"].text());
    } else if (type != "redacted_thinking" && type != "server_tool_use" && !type.ends_with("_tool_result")) {
      // The skipped blocks record another server's work, whose result is in the text that follows.
      add_parts(block, "must be text, image, document, tool_use, tool_result or thinking",
                chat.message_of(role).parts);
    }
  }

  /// Templates have no place for `is_error`, so the text says it.
  std::vector<Part> result_parts(const Field& block) {
    std::vector<Part> result = block["content"] ? parts(block["content"]) : std::vector<Part>();
    if (!block["is_error"].flag_or(block["status"].equals(R"("failed")"))) return result;
    if (result.empty() || !std::holds_alternative<std::string>(result.front()))
      result.emplace(result.begin(), std::string());
    std::get<std::string>(result.front()).insert(0, "Error: ");
    return result;
  }

  std::vector<Part> parts(const Field& content) {
    std::vector<Part> result;
    if (content.is_text()) result.emplace_back(content.text());
    for (const Field& block : blocks_of(content))
      add_parts(block, "must be text, image, document, search_result or tool_reference", result);
    return result;
  }

  void add_parts(const Field& block, std::string_view complaint, std::vector<Part>& out) {
    const std::string type = block["type"].text();
    if (type == "text") {
      out.emplace_back(block["text"].text());
    } else if (type == "image") {
      refuse_unless(block["transformations"]["oversized_image"], R"("downsize")",
                    "every image is resized for the model");
      append_parts(out, reader_.images(media_of(block["source"], "must be base64 or url")));
    } else if (type == "document") {
      add_document(block, out);
    } else if (type == "search_result") {
      refuse_unless(block["citations"]["enabled"], "false", "answers have no citations");
      append_text(out, "\n", block["title"].text() + "\n" + block["source"].text());
      for (const Field& passage : block["content"].items()) append_text(out, "\n", passage["text"].text());
    } else if (type == "tool_reference") {  // the model sees every tool, deferred or not
      append_text(out, "\n", block["tool_name"].text());
    } else {
      block["type"].refuse(complaint);
    }
  }

  void add_document(const Field& block, std::vector<Part>& out) {
    refuse_unless(block["citations"]["enabled"], "false", "answers have no citations");
    for (const char* key : {"title", "context"}) {
      if (const std::string text = block[key].text_or(""); !text.empty()) out.emplace_back(text + "\n");
    }
    const Field source = block["source"];
    if (source["type"].text() == "text") {
      out.emplace_back(source["data"].text());
    } else if (source["type"].text() == "content") {
      append_parts(out, parts(source["content"]));
    } else {
      append_parts(out, reader_.pages(media_of(source, "must be base64, url, text or content")));
    }
  }

  PromptReader& reader_;
};

}  // namespace

std::vector<Message> read_messages_input(const Field& body, PromptReader& reader, bool may_shift) {
  const Field field = body["messages"];
  const std::vector<Field> messages = field.items(kMostMessages);
  if (messages.empty()) field.refuse("is required, with at least one message");
  MessagesReader turns(reader);
  if (const Field system = body["system"]) turns.add_system(system);
  for (const Field& message : messages) {
    if (may_shift) reader.forget_pages();
    turns.add_message(message);
  }
  return turns.chat.take_messages(field);
}

}  // namespace fovea::server
