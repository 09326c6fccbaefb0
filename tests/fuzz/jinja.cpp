// An input is a chat template. After a zero byte may come its variables, as JSON.

#include <fmt/core.h>

#include "fuzz/target.h"
#include "text/chat/template.h"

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

void run_jinja(std::string_view input) {
  const auto [source, variables] = Halves(input);
  const ChatTemplate chat_template(source, "the template", {{"bos_token", "<s>"}, {"eos_token", "</s>"}});
  require_valid_utf8(chat_template.render(sample_chat(variables)).str(), "a rendered chat");
}

Strings jinja_seeds() {
  Strings seeds = {
      joined_halves("{{ a | tojson(indent=2) }}{{ a }}", R"({"a": [1, -2.5, "é", {"b": null}]})")};
  for (const char* name : {"parts_only", "strings_only", "tools", "turns"})
    seeds.push_back(test_data(fmt::format("text/templates/{}.jinja", name)));
  constexpr std::string_view kRule = "\n----\n";
  const std::string snippets = test_data("text/snippets.txt").append(kRule);
  for (std::size_t at = 0, end = 0; (end = snippets.find(kRule, at)) != snippets.npos;
       at = end + kRule.size())
    seeds.push_back(snippets.substr(at, end - at));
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
