// An input is a chat template. After a zero byte may come its variables, as JSON.

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "chat/template.h"
#include "fovea/types/error.h"
#include "fuzz/target.h"

namespace fovea::fuzz {
namespace {

Chat sample_chat(std::string_view variables) {
  const ChatPart image = {.text = PromptText::markup("<image>"), .is_image = true};
  const auto text = [](std::string_view words) { return ChatPart{.text = PromptText::literal(words)}; };
  const ToolCall call = {.id = "call_1", .name = "weather", .arguments = R"({"city": "Zürich", "days": 2})"};
  return {.messages =
              {{.role = "system", .parts = {text(" Be brief.\n")}, .form = ContentForm::text},
               {.role = "user", .parts = {image, text("Is it \"ß\" or 😀?")}},
               {.role = "assistant", .form = ContentForm::text, .tool_calls = {call}},
               {.role = "tool", .parts = {text("12")}, .form = ContentForm::text, .tool_call_id = call.id}},
          .tools = read_tools(R"([{"type": "function", "function": {"name": "weather", "parameters":
            {"type": "object", "properties": {"days": {"maximum": 7.5, "default": null}}}}}])"),
          .variables = read_template_variables(variables)};
}

/// Templates differ in the forms of content and the roles that they take.
Chat only_the_question(Chat chat, ContentForm form) {
  chat.messages = {chat.messages[1]};
  chat.messages[0].form = form;
  return chat;
}

void run_jinja(std::string_view input) {
  const auto [source, variables] = Halves(input);
  const ChatTemplate chat_template(source, "the template", {{"bos_token", "<s>"}, {"eos_token", "</s>"}});
  const Chat whole = sample_chat(variables);
  const std::array chats = {whole, only_the_question(whole, ContentForm::parts),
                            only_the_question(whole, ContentForm::text)};
  std::string rendered;
  for (const Chat& chat : chats) {
    try {
      rendered = chat_template.render(chat).str();
      break;
    } catch (const Error&) {
      if (&chat == &chats.back()) throw;
    }
  }
  require_valid_utf8(rendered, "a rendered chat");
}

Strings jinja_seeds() {
  Strings seeds = {
      joined_halves("{{ a | tojson(indent=2) }}{{ a }}", R"({"a": [1, -2.5, "é", {"b": null}]})")};
  for (const char* name : {"parts_only", "strings_only", "tools", "turns"})
    seeds.push_back(test_data(fmt::format("text/templates/{}.jinja", name)));
  for (const auto& snippet : nlohmann::json::parse(test_data("text/snippet_cases.json"))) {
    if (snippet["output"].is_string()) seeds.push_back(snippet["source"]);
  }
  return seeds;
}

}  // namespace

const Target kJinja = {"jinja", run_jinja, jinja_seeds, R"({{ }} {% %} {%- -%} {# #} if elif else endif for in
  endfor set endset macro endmacro filter endfilter generation endgeneration break continue not and or is none
  loop. messages tools range( namespace( dict( raise_exception( strftime_now( [::-1] ** // ~ *999
  9223372036854775807 1e308 |abs |capitalize |default( |float |indent( |int |length |lower |replace( |string
  |title |tojson |trim |upper |dictsort |first |items |join( |last |list |map( |max |min |reject( |rejectattr(
  |reverse |select( |selectattr( |sort |sum |unique attribute= 'in' 'eq' divisibleby sameas .count( .endswith(
  .find( .rfind( .join( .strip( .removeprefix( .removesuffix( .split( .rsplit( .splitlines() .get( .values())"};

}  // namespace fovea::fuzz
