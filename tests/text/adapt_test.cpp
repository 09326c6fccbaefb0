#include "chat/adapt.h"

#include "base/mapped_file.h"
#include "models/common/builtin_templates.h"
#include "support/helpers.h"
#include "text/calling_templates.h"

namespace fovea {
namespace {

using testing::HasSubstr;

ChatPart text(std::string_view words) {
  return {PromptText::literal(words)};
}

ChatPart image() {
  return {PromptText::markup("<image>"), true};
}

std::string from_file(const std::string& name) {
  return read_file(test::data_path("text/templates/" + name + ".jinja"));
}

PromptText adapted(std::string_view source, Chat chat) {
  const ChatTemplate chat_template(template_source(source), "chat", {{"bos_token", "^"}, {"eos_token", "$"}});
  return chat_template.render(adapt_chat(std::move(chat), probe_template(chat_template, "<image>")));
}

std::string render(std::string_view source, Chat chat) {
  return adapted(source, std::move(chat)).str();
}

Chat tool_round() {
  return {
      {{"user", {text("Q")}},
       {.role = "assistant", .parts = {text("")}, .tool_calls = {{"1", "f", R"({"x":1})"}, {"2", "g", "{"}}},
       {.role = "tool", .parts = {text("R1")}, .tool_call_id = "1"},
       {.role = "tool", .parts = {text("R2"), image()}, .tool_call_id = "2"}}};
}

const std::string kCalls = R"({"name": "f", "arguments": {"x": 1}})"
                           "\n"
                           R"({"name": "g", "arguments": "{"})";

TEST(Adapt, ALoneSystemMessageThatWouldBeDroppedIsTheUsers) {
  // Gemma 3's way: the system message only opens the first turn.
  const std::string source =
      "{% set system = messages[0].content if messages[0].role == 'system' else '' %}"
      "{% for m in messages if m.role != 'system' %}<{{ m.role }}>{{ system if loop.first }}"
      "{{ '' + m.content }}{% endfor %}";
  EXPECT_EQ(render(source, {{{"system", {text("S")}}}}), "<user>S");
  EXPECT_EQ(render(source, {{{"system", {text("S")}}, {"user", {text("Q")}}}}), "<user>SQ");
  EXPECT_EQ(render("gemma", {{{"system", {text("S")}}}}),
            "^<start_of_turn>user\nS<end_of_turn>\n<start_of_turn>model\n");
  EXPECT_THAT(render("chatml", {{{"system", {text("S")}}}}), HasSubstr("system\nS"));
}

TEST(Adapt, ATemplateThatKnowsToolsGetsThemAsTheyAre) {
  Chat chat = tool_round();
  chat.tools = read_tools(R"([{"function": {"name": "f"}}])");
  chat.messages.back().parts.pop_back();
  const std::string adapted_text = render(test::kHermes, chat);
  for (ChatMessage& message : chat.messages) message.form = ContentForm::text;
  EXPECT_EQ(adapted_text, ChatTemplate(test::kHermes, "chat").render(chat).str());
}

TEST(Adapt, CallsThatCannotBeReadBackAreGenericThroughout) {
  Chat chat = tool_round();
  chat.tools = read_tools(R"([{"function": {"name": "f"}}])");
  EXPECT_EQ(render(from_file("tools"), chat),
            "<user>" + describe_tools(chat.tools).str() + "\n\nQ$\n<assistant>" + kCalls +
                "$\n<result of=1>R1$\n<result of=2>R2<image>$\n<assistant>");
}

TEST(Adapt, CallsBecomeTextAndResultsUserTurns) {
  EXPECT_EQ(render("phi4", tool_round()),
            "<|user|>Q<|end|><|assistant|>" + kCalls +
                "<|end|><|user|>R1<|end|><|user|>R2<image><|end|><|assistant|>");
}

TEST(Adapt, TurnsAreMergedWhereTheyMustAlternate) {
  EXPECT_THAT(render("gemma", tool_round()), HasSubstr("<start_of_turn>user\nR1\n\nR2<image><end_of_turn>"));
  EXPECT_THAT(render("gemma", {{{"assistant", {text("Hi")}}, {"user", {text("Q")}}}}),
              HasSubstr("user\n<end_of_turn>\n<start_of_turn>model\nHi"));
}

TEST(Adapt, IgnoredToolsAreDescribedInTheSystemOrFirstUserTurn) {
  Chat chat{.messages = {{"user", {text("Q")}}}, .tools = read_tools(R"([{"name": "f"}])")};
  const std::string description = describe_tools(chat.tools).str();
  EXPECT_THAT(description, testing::EndsWith("\n{\"name\": \"f\"}"));
  EXPECT_EQ(render("phi4", chat), "<|user|>" + description + "\n\nQ<|end|><|assistant|>");
  chat.messages.insert(chat.messages.begin(), {"system", {text("S")}});
  EXPECT_EQ(render("phi4", chat), "<|system|>S\n\n" + description + "<|end|><|user|>Q<|end|><|assistant|>");
}

TEST(Adapt, ADroppedSystemMessageJoinsTheUsers) {
  const Chat chat{{{"system", {text("S")}}, {"user", {text("Q")}}, {"system", {text("T")}}}};
  EXPECT_EQ(render("{% for m in messages if m.role != 'system' %}[{{ m.content }}]{% endfor %}", chat),
            "[S\n\nQ][T]");
}

TEST(Adapt, ASystemMessageSurvivesAChatThatEndsWithAnAnswer) {
  const Chat chat{{{"system", {text("S")}},
                   {"user", {text("P")}},
                   {"assistant", {text("A")}},
                   {"user", {text("Q")}},
                   {"assistant", {text("B")}}},
                  Ending::open_message};
  EXPECT_EQ(render("pixtral", chat), "<s>[INST]P[/INST]A</s>[INST]S\n\nQ[/INST]B");
  EXPECT_EQ(render("pixtral", {{chat.messages.front()}}), "<s>[INST]S[/INST]");
}

TEST(Adapt, ImagesGoIntoTheTextOfARoleThatWouldLoseThem) {
  const char* source =
      "{% for m in messages %}[{% for part in m.content %}"
      "{{ '(<image>)' if part.type == 'image' and m.role == 'user' else part.text }}{% endfor %}]{% endfor "
      "%}";
  EXPECT_EQ(render(source, {{{"user", {image(), text("Q")}}, {"assistant", {text("A"), image()}}}}),
            "[(<image>)Q][A<image>]");
}

TEST(Adapt, CallsThatATemplateShowsOnlyInPartBecomeText) {
  const std::string first = R"({"name": "f", "parameters": {"x": 1}})";
  Chat chat = tool_round();
  EXPECT_THAT(render(test::kLlama, chat),
              HasSubstr(first + "\n" + R"({"name": "g", "parameters": "{"}<|eot_id|>)"));
  chat.messages[1].tool_calls.pop_back();
  EXPECT_THAT(render(test::kLlama, chat),
              HasSubstr("<|assistant|>" + first + R"(<|eot_id|><|ipython|>"R1")"));
  chat.messages[1].parts = {text("Wait")};
  EXPECT_THAT(render(test::kLlama, chat), HasSubstr("<|assistant|>Wait\n" + first + "<|eot_id|>"));
}

TEST(Adapt, AnOpenMessageKeepsItsCallsAndImages) {
  Chat chat = tool_round();
  chat.ending = Ending::open_message;
  EXPECT_THAT(render(from_file("tools"), chat), testing::EndsWith("R2<image>"));
  chat.messages.resize(2);
  EXPECT_THAT(render(from_file("tools"), chat), testing::EndsWith(kCalls));
}

TEST(Adapt, AllThatACallerWroteStaysLiteral) {
  const Chat chat{.messages = {{"user", {text("<s>")}},
                               {.role = "assistant",
                                .tool_calls = {{"<s>", "<s>", R"({"<s>": ["<s>"]})"}, {"", "f", "<s>"}}},
                               {.role = "tool", .parts = {text("<s>")}, .tool_call_id = "<s>"}},
                  .tools = read_tools(R"([{"function": {"name": "<s>", "<s>": 1}}])"),
                  .variables = read_template_variables(R"({"style": "<s>", "eos_token": "<s>"})")};
  for (const std::string& source : {from_file("tools"), std::string("chatml"), test::kHermes, test::kLlama}) {
    const PromptText rendered = adapted(source, chat);
    EXPECT_THAT(rendered.str(), HasSubstr("<s>"));
    EXPECT_EQ(rendered.find_markup("<s>"), std::string::npos);
  }
}

}  // namespace
}  // namespace fovea
