#include "template_case.h"

#include "chat/template.h"

namespace fovea::test {

using Json = nlohmann::json;

Chat chat_of(const Json& entry) {
  const std::map<std::string, Ending> endings{{"new_answer", Ending::new_answer},
                                              {"open_message", Ending::open_message},
                                              {"closed_message", Ending::closed_message}};
  Chat chat{.ending = endings.at(entry["ending"]),
            .tools = read_tools(entry["tools"].get<std::string>()),
            .variables = read_template_variables(entry["variables"].get<std::string>())};
  for (const Json& turn : entry["turns"]) {
    ChatMessage message{.role = turn["role"],
                        .form = entry["form"] == "text" ? ContentForm::text : ContentForm::parts,
                        .tool_call_id = turn["call_id"],
                        .reasoning = turn.value("reasoning", "")};
    for (const Json& part : turn["parts"]) {
      message.parts.push_back(
          {PromptText::literal(part.is_null() ? "" : part.get<std::string>()), part.is_null()});
    }
    for (const Json& call : turn["calls"]) message.tool_calls.push_back({call[0], call[1], call[2]});
    chat.messages.push_back(std::move(message));
  }
  return chat;
}

std::string render_case(std::string_view source, Chat chat) {
  return ChatTemplate(source, "case", {{"bos_token", "<s>"}, {"eos_token", "</s>"}})
      .render(std::move(chat))
      .str();
}

}  // namespace fovea::test
