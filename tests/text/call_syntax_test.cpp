#include "chat/adapt.h"
#include "models/common/builtin_templates.h"
#include "text/calling_templates.h"
#include "text/reply_support.h"

namespace fovea::test {
namespace {

using testing::HasSubstr;

ChatMessage turn(std::string role, std::string_view text, std::vector<ToolCall> calls = {}) {
  return {.role = std::move(role), .parts = {{PromptText::literal(text)}}, .tool_calls = std::move(calls)};
}

ChatMessage result_for(std::string id) {
  return {.role = "tool", .parts = {{PromptText::literal("R")}}, .tool_call_id = std::move(id)};
}

std::string rendered(const std::string& source, std::vector<ChatMessage> messages,
                     Ending ending = Ending::new_answer) {
  Chat chat{std::move(messages), ending, read_tools(kThreeTools)};
  return ChatTemplate(source, "chat").render(adapt_chat(std::move(chat), traits_for(source))).str();
}

struct Dialect {
  std::string name;
  std::string source;
  std::string before;  ///< the answer
  std::string after;
};

const std::string kPlainTurns = "{% for m in messages %}<{{ m.role }}>{{ '' + m.content }}</s>{% endfor %}";

class EveryDialect : public testing::TestWithParam<Dialect> {
 protected:
  /// What the template writes for an answer.
  std::string written(std::string_view text, std::vector<ToolCall> calls) const {
    const Dialect& dialect = GetParam();
    const std::string all =
        rendered(dialect.source, {turn("user", "Q"), turn("assistant", text, std::move(calls))},
                 Ending::closed_message);
    const std::size_t first = all.rfind(dialect.before) + dialect.before.size();
    return all.substr(first, all.rfind(dialect.after) - first);
  }

  const ToolCall first_{"call_made_elsewhere", "get", R"({"x": "a \"}\" \\"})"};
  const ToolCall second_{"toolu_01", "get_é", R"({"y": {"z": [1, "{"]}})"};
  const ToolCall third_{"abcdefghi", "ping", "{}"};
  reply::ReplyShape shape_ = shape_for(GetParam().name == "generic" ? "" : GetParam().source);
};

TEST_P(EveryDialect, WhatTheTemplateWritesIsAllowedAndReadBack) {
  for (const std::string text : {"", "Let me see."}) {
    for (const std::vector<ToolCall>& calls : {std::vector{first_}, {third_}, {second_, first_, third_}}) {
      const std::string answer = written(text, calls);
      Parsed expected{.text = text};
      for (const ToolCall& call : calls) expected.calls.emplace_back(call.name, call.arguments);
      EXPECT_TRUE(allows(shape_, answer)) << answer;
      EXPECT_EQ(parse(shape_, answer), expected) << answer;
    }
  }
}

TEST_P(EveryDialect, AnOpenedCallIsHeldToItsTool) {
  EXPECT_FALSE(allows(shape_, written("", {{"1", "get", R"({"x": 1})"}})));
  EXPECT_FALSE(allows(shape_, written("Well.", {{"1", "get", "{}"}})));
  EXPECT_FALSE(allows(shape_, written("", {{"1", "ping", R"({"x": "a"})"}})));
  EXPECT_FALSE(allows(shape_, written("", {first_, {"1", "other", "{}"}})));
  EXPECT_FALSE(allows(shape_, written("", {first_}) + "More"));
  EXPECT_EQ(allows(shape_, written("", {{"1", "other", "{}"}})), shape_.syntax.is_bare());
}

TEST_P(EveryDialect, TheChoiceIsEnforced) {
  EXPECT_TRUE(allows(shape_, "Only text"));
  shape_.may_call_several = false;
  EXPECT_FALSE(allows(shape_, written("", {first_, third_})));
  shape_.must_call = true;
  EXPECT_TRUE(allows(shape_, written("", {first_})));
  for (const std::string& answer : {std::string(), std::string("Only text"), written("Well.", {first_})})
    EXPECT_FALSE(allows(shape_, answer)) << answer;
  shape_.tools = reply::read_callable_tools(kThreeTools, {"ping"}, shape_.syntax);
  EXPECT_FALSE(allows(shape_, written("", {first_})));
  EXPECT_TRUE(allows(shape_, written("", {third_})));
}

TEST_P(EveryDialect, BesideAGrammarAnAnswerIsEitherTextOrCalls) {
  grammar::GrammarBuilder builder;
  const std::string quoted = "Yes " + written("", {third_});
  shape_.text = builder.finish(builder.literal(quoted));
  EXPECT_TRUE(allows(shape_, quoted));
  EXPECT_TRUE(allows(shape_, written("", {first_})));
  EXPECT_FALSE(allows(shape_, "No"));
  EXPECT_EQ(parse(shape_, quoted), Parsed{.text = quoted});
  EXPECT_EQ(parse(shape_, written("", {first_})).calls.size(), 1);
}

TEST_P(EveryDialect, AnyHistoryOfCallsIsRendered) {
  for (const char* text : {"", "Wait"}) {
    for (const char* next : {"user", "assistant"}) {
      std::vector<ChatMessage> messages{turn("user", "Q"), turn("assistant", text, {first_, second_}),
                                        result_for(first_.id), result_for(second_.id), turn(next, "Next")};
      EXPECT_THAT(rendered(GetParam().source, messages), testing::AllOf(HasSubstr(text), HasSubstr("Next")));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    , EveryDialect,
    testing::Values(Dialect{"hermes", kHermes, "</think>\n\n", "<|im_end|>"},
                    Dialect{"llama", kLlama, "<|assistant|>", "<|eot_id|>"},
                    Dialect{"mistral_list", kMistralList, "[/INST]", "</s>"},
                    Dialect{"mistral_args", kMistralArgs, "[/INST]", "</s>"},
                    Dialect{"mistral_call_id", kMistralCallId, "[/INST]", "</s>"},
                    Dialect{"mistral_v7", std::string(template_source("mistral-v7-tekken")), "[/INST]",
                            "</s>"},
                    Dialect{"mistral_v11", std::string(template_source("mistral-v11")), "[/INST]", "</s>"},
                    Dialect{"mistral_v13", std::string(template_source("mistral-v13")), "[/INST]", "</s>"},
                    Dialect{"generic", kPlainTurns, "<assistant>", "</s>"}),
    [](const auto& dialect) { return dialect.param.name; });

TEST(CallIds, AreShortenedOnlyForATemplateThatInsistsAndStillPairUp) {
  const std::string text = rendered(
      kMistralCallId, {turn("user", "Q"), turn("assistant", "", {{"call_1", "ping"}, {"abcdefghi", "ping"}}),
                       result_for("abcdefghi"), result_for("call_1")});
  const std::string id = text.substr(text.find("[CALL_ID]") + 9, 9);
  EXPECT_THAT(id, testing::MatchesRegex("[0-9A-Za-z]{9}"));
  EXPECT_THAT(text, HasSubstr("[TOOL_RESULTS]abcdefghi:R[/TOOL_RESULTS][TOOL_RESULTS]" + id + ":R"));
  EXPECT_NE(short_call_id("call_2"), id);
  EXPECT_FALSE(traits_for(kHermes).demands_short_ids);
}

TEST(BareCalls, OrdinaryJsonStaysText) {
  const reply::ReplyShape shape = shape_for("");
  for (const std::string text :
       {R"({"name": "Alice", "arguments": 3})", R"({"name": "get", "description": "x"})",
        R"({"name": {"name": {"first": "é"}}})", R"({"name": "get_è"})", R"({"name": "ge)", "{",
        R"({"name":{{)"}) {
    EXPECT_TRUE(allows(shape, text)) << text;
    EXPECT_EQ(parse(shape, text), Parsed{.text = text});
  }
}

TEST(BareCalls, AreHeldHoweverTheyAreReached) {
  const reply::ReplyShape shape = shape_for("");
  for (const std::string before : {"", "{", R"({"name":)", R"({"name": "ge)", R"({"name": "x" )"}) {
    for (const std::string head : {R"({"name": "ping", "arguments": )", R"({"name":"ping","arguments":)"}) {
      EXPECT_TRUE(allows(shape, before + head + "{}}")) << before << head;
      EXPECT_FALSE(allows(shape, before + head + "7}")) << before << head;
      EXPECT_EQ(parse(shape, before + head + "{}}").calls.size(), 1);
    }
  }
}

TEST(BareCalls, MayBeIndentedAndFenced) {
  const reply::ReplyShape shape = shape_for("");
  for (const std::string indent : {"\n  ", "\n    "}) {
    const std::string head = "{" + indent + R"("name": "get",)" + indent + R"("arguments": )";
    const std::string arguments = "{" + indent + indent.substr(1) + R"("x": "a")" + indent + "}";
    const std::string call = head + arguments + "\n}";
    EXPECT_FALSE(allows(shape, head + "{}\n}"));
    for (const std::string& answer : {call, "```json\n" + call + "\n```", "```\n" + call + "\n```\n"}) {
      EXPECT_TRUE(allows(shape, "Well.\n" + answer)) << answer;
      EXPECT_EQ(parse(shape, "Well.\n" + answer), (Parsed{.text = "Well.", .calls = {{"get", arguments}}}));
    }
    const std::string two = call + "\n" + R"({"name": "ping", "arguments": {}})";
    EXPECT_TRUE(allows(shape, two));
    EXPECT_EQ(parse(shape, two).calls.size(), 2);
  }
}

TEST(BareCalls, LeaveOtherCodeBlocksWhole) {
  const reply::ReplyShape shape = shape_for("");
  const std::string block = "```json\n{\"name\": \"Alice\"}\n```";
  EXPECT_EQ(parse(shape, block), Parsed{.text = block});
  EXPECT_EQ(parse(shape, block + "\n" + R"({"name": "ping", "arguments": {}})"),
            (Parsed{.text = block, .calls = {{"ping", "{}"}}}));
}

TEST(BareCalls, LeaveAnyByteFreeAfterABrace) {
  EXPECT_TRUE(allows(shape_for(""), "{\xFF{\"na\x80"));
}

TEST(Tools, AreRefusedAsSoonAsTheyAreTooLargeTogether) {
  std::string json = "[";
  for (int tool = 0; tool < 40; ++tool) {
    json += R"({"name": "t)" + std::to_string(tool) + R"(", "parameters": {"properties": {"x": {"const": ")" +
            std::string(100'000, 'a') + R"("}}}}, )";
  }
  // The last tool, which has no name, is never reached.
  EXPECT_THAT([&] { reply::read_callable_tools(json + "{}]", {}, generic_call_syntax()); },
              fails_with("tools are too large"));
}

TEST(Tools, HaveParametersThatAreADocumentOfTheirOwn) {
  const auto reading = [](const std::string& reference) {
    const std::string json = R"([{"function": {"name": "a", "strict": true, "parameters":
        {"$defs": {"n": {"type": "null"}}, "properties": {"x": {"$ref": ")" +
                             reference + R"("}}}}}])";
    return [=] { reply::read_callable_tools(json, {}, generic_call_syntax()); };
  };
  EXPECT_NO_THROW(reading("#/$defs/n")());
  EXPECT_THAT(reading("#/0"), fails_with("at #/properties/x cannot"));
}

TEST(Tools, AreNotCompiledAfterAStop) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(reply::read_callable_tools(kThreeTools, {}, generic_call_syntax(), source.get_token()),
               Cancelled);
}

TEST(Tools, BadOnesAreNamed) {
  const auto reading = [](std::string json, std::vector<std::string> names = {}) {
    return [=] { reply::read_callable_tools(json, names, generic_call_syntax()); };
  };
  EXPECT_THAT(reading(R"([{"name": "a"}, {"name": "a"}])"), fails_with("two tools are named"));
  EXPECT_THAT(reading(R"([{"name": "a"}, {"function": {"name": ""}}])"), fails_with("tools[1] has no name"));
  EXPECT_THAT(reading(R"([{"function": 1}])"), fails_with("tools[0].function"));
  EXPECT_THAT(reading(R"([{"type": "web_search", "name": "a"}])"), fails_with("is not of type"));
  EXPECT_THAT(reading(R"([{"name": "a\"b"}])"), fails_with("holds a quote"));
  EXPECT_THAT(reading(R"([{"name": "a"}])", {"bee"}), fails_with("bee"));
  EXPECT_THAT(reading(R"([{"name": "word", "parameters": {"type": "string"}}])"), fails_with("word"));

  const std::string odd =
      R"("name": "odd", "parameters": {"type": "object", "unevaluatedProperties": {"type": "null"}})";
  EXPECT_NO_THROW(reading("[{" + odd + "}]")());
  EXPECT_THAT(reading(R"([{"strict": true, )" + odd + "}]"),
              testing::AllOf(fails_with("odd"), fails_with("unevaluatedProperties")));
}

}  // namespace
}  // namespace fovea::test
