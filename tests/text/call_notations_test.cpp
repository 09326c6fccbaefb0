// Tool calls whose arguments are not JSON: Qwen3.5's XML and Gemma 4's notation.

#include <random>

#include "base/error.h"
#include "base/json.h"
#include "base/mapped_file.h"
#include "chat/adapt.h"
#include "chat/jinja/strings.h"
#include "text/reply_support.h"

namespace fovea::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::string calling_template(const std::string& notation) {
  return read_file(data_path("text/templates/" + notation + "_calls.jinja"));
}

ChatMessage said(std::string role, std::string_view text, std::vector<ToolCall> calls = {}) {
  return {.role = std::move(role), .parts = {{PromptText::literal(text)}}, .tool_calls = std::move(calls)};
}

/// One template, and a tool named f.
class Caller {
 public:
  explicit Caller(const std::string& notation, const std::string& parameters = "{}")
      : template_(calling_template(notation), "chat"),
        traits_(probe_template(template_, "")),
        shape_{.syntax = traits_.call_syntax.value(), .must_call = true, .may_call_several = false} {
    shape_.tools =
        reply::read_callable_tools(R"([{"name": "f", "parameters": )" + parameters + "}]", {}, shape_.syntax);
  }

  const reply::ReplyShape& shape() const { return shape_; }

  PromptText prompt(std::vector<ChatMessage> messages, std::string_view variables = "",
                    Ending ending = Ending::new_answer) const {
    return render_adapted(template_, {std::move(messages), ending, {}, read_template_variables(variables)},
                          traits_);
  }

  /// A call to f, given all between its name and its closing.
  std::string call(const std::string& arguments) const {
    const CallSyntax& syntax = shape_.syntax;
    return syntax.opening.str() + "f" + syntax.after_name[0].str() + arguments + syntax.closing[0].str();
  }

  /// The JSON of these arguments, or "refused" if the grammar does not allow them.
  std::string read(const std::string& arguments) const {
    return allows(shape_, call(arguments)) ? parse(shape_, call(arguments)).calls.at(0).second : "refused";
  }

 private:
  ChatTemplate template_;
  TemplateTraits traits_;
  reply::ReplyShape shape_;
};

std::string with_x(const std::string& schema) {
  return R"({"properties": {"x": )" + schema + R"(}, "required": ["x"]})";
}

/// The JSON of an XML argument x with this text.
std::string xml_value(const std::string& schema, const std::string& text) {
  const std::string json =
      Caller("xml", with_x(schema)).read("<parameter=x>\n" + text + "\n</parameter>\n</function>");
  return json.starts_with(R"({"x": )") ? json.substr(6, json.size() - 7) : json;
}

TEST(XmlCalls, TakeTheirTypesFromTheSchema) {
  const std::string string = R"({"type": "string"})";
  for (const char* text : {"12", "true", "None", "[1]", "{}", "", " a ", "</paramete", "<parameter=y>"})
    EXPECT_EQ(xml_value(string, text), '"' + std::string(text) + '"');
  EXPECT_EQ(xml_value(string, "\n\"é\"\\\t\x01\n"), R"("\n\"é\"\\\t\u0001\n")");
  EXPECT_EQ(xml_value(R"({"type": "number"})", "-1.5"), "-1.5");
  EXPECT_EQ(xml_value(R"({"type": "boolean"})", "True"), "true");
  EXPECT_EQ(xml_value(R"({"type": "boolean"})", "false"), "false");
  EXPECT_EQ(xml_value(R"({"type": "array"})", R"(["</parameter>", {"a": null}])"),
            R"(["</parameter>", {"a": null}])");
  EXPECT_EQ(xml_value(R"({"enum": ["1", 2]})", "1"), R"("1")");
  EXPECT_EQ(xml_value(R"({"enum": ["1", 2]})", "2"), "2");
}

TEST(XmlCalls, AreStringsUnlessAnotherAllowedValueFits) {
  const std::string either =
      R"({"anyOf": [{"type": ["string", "null"]}, {"type": "integer", "minimum": 10}]})";
  EXPECT_EQ(xml_value(either, "12"), "12");
  EXPECT_EQ(xml_value(either, "None"), "null");
  for (const char* text : {"1", "12 ", " 12", "12}", "12a", "True", "Nonesuch", "nul", "[]"})
    EXPECT_EQ(xml_value(either, text), '"' + std::string(text) + '"');
  EXPECT_EQ(xml_value("true", R"({"a": [1]})"), R"({"a": [1]})");
  EXPECT_EQ(xml_value("true", R"("a")"), R"("\"a\"")");
  EXPECT_EQ(xml_value("true", R"(["a)"), R"("[\"a")");
}

TEST(XmlCalls, AreHeldToTheSchema) {
  EXPECT_EQ(xml_value(R"({"type": "integer"})", "one"), "refused");
  EXPECT_EQ(xml_value(R"({"type": "array"})", "[True]"), "refused");
  EXPECT_EQ(xml_value(R"({"type": "string"})", "a</parameter>b"), "refused");
  EXPECT_EQ(xml_value(R"({"type": "string", "minLength": 1})", ""), "refused");
  EXPECT_EQ(xml_value(R"({"type": "string", "maxLength": 2})", "abc"), "refused");
  EXPECT_EQ(xml_value(R"({"type": "string", "format": "date"})", "2020-02-30"), "refused");
  EXPECT_EQ(xml_value(R"({"type": "string", "format": "date"})", "2020-02-29"), R"("2020-02-29")");
  EXPECT_EQ(Caller("xml", with_x("true")).read("</function>"), "refused");
  EXPECT_THAT([] { Caller("xml", with_x(R"({"const": "</parameter>"})")); }, fails_with("would end it"));
}

TEST(XmlCalls, MayLackTheLineBreakBeforeAClosingTag) {
  const Caller caller("xml", R"({"additionalProperties": {"type": ["string", "integer"]}})");
  EXPECT_EQ(caller.read("<parameter=a>\n</parameter>\n<parameter=b c>\n1</parameter>\n</function>"),
            R"({"a": "", "b c": 1})");
}

TEST(XmlCalls, SpellARecursiveSchemaAsJsonInside) {
  const Caller caller("xml", R"({"properties": {"x": {"$ref": "#"}, "y": {"type": "string"}}})");
  EXPECT_EQ(caller.read("<parameter=x>\n{\"y\": \"1\"}\n</parameter>\n<parameter=y>\n1\n</parameter>\n"
                        "</function>"),
            R"({"x": {"y": "1"}, "y": "1"})");
}

TEST(GemmaCalls, AreReadAsJson) {
  const Caller any("gemma");
  EXPECT_EQ(any.read("{}"), "{}");
  EXPECT_EQ(any.read("{a b:[1.5,None,null,true,[],{c:{}}],None:<|\"|>\"é\\\n}<|\"|<|\"|>}"),
            R"({"a b": [1.5, null, null, true, [], {"c": {}}], "None": "\"é\\\n}<|\"|"})");
  EXPECT_EQ(any.read(R"({<|"|>xml:lang<|"|>:<|"|><|"|>})"), R"({"xml:lang": ""})");
  for (const char* text : {R"({"a":1})", "{a:1, b:2}", "{a:b}", R"({a:<|"|>b<|"|>c<|"|>})"})
    EXPECT_EQ(any.read(text), "refused") << text;
}

TEST(GemmaCalls, AreHeldToTheSchemaInAnyOrder) {
  const Caller caller("gemma", R"({"properties": {"z": {"enum": ["a"]}, "og:b": {"type": "integer"}},
                                   "required": ["z", "og:b"]})");
  EXPECT_EQ(caller.read(R"({<|"|>og:b<|"|>:1,z:<|"|>a<|"|>})"), R"({"og:b": 1, "z": "a"})");
  EXPECT_EQ(caller.read(R"({<|"|>og:b<|"|>:1,z:<|"|>b<|"|>})"), "refused");
  EXPECT_EQ(caller.read(R"({z:<|"|>a<|"|>})"), "refused");
}

class EachNotation : public testing::TestWithParam<std::string> {
 protected:
  const Caller caller_{GetParam()};
  const std::string end_ = GetParam() == "xml" ? "<|im_end|>" : "<|tool_response>";  ///< the stop token
  const ChatMessage question_ = said("user", "Q");
  const std::vector<ToolCall> calls_{{"1", "get_é", R"({"a": [1, {"b": "c"}], "d": false, "e": null})"},
                                     {"2", "get", R"({"x": " 1\n\"} "})"},
                                     {"3", "ping", "{}"}};
};

TEST_P(EachNotation, WhatTheTemplateWritesIsAllowedAndReadBack) {
  const std::string variables = R"({"enable_thinking": true})";
  const std::string before = caller_.prompt({question_}, variables).str();
  reply::ReplyShape shape = shape_for(calling_template(GetParam()));
  shape.markers = kReasoningMarkers[GetParam() == "xml" ? 0 : 2];
  shape.reasoning = GetParam() == "xml" ? reply::Reasoning::is_open : reply::Reasoning::may_open;
  for (const std::string text : {"", "Let me see."}) {
    ChatMessage message = said("assistant", text, calls_);
    message.reasoning = "Hm.";
    const std::string after = caller_.prompt({question_, message, said("tool", "R")}, variables).str();
    ASSERT_THAT(after, StartsWith(before));
    const std::size_t end = after.find(end_, before.size());
    const std::string answer = after.substr(before.size(), end - before.size());

    Parsed expected{.reasoning = "Hm.", .text = text};
    for (const ToolCall& call : calls_) expected.calls.emplace_back(call.name, call.arguments);
    EXPECT_TRUE(allows(shape, answer)) << answer;
    EXPECT_EQ(parse(shape, answer), expected);
    EXPECT_TRUE(after.ends_with(GetParam() == "xml" ? "assistant\n<think>\n" : "<tool_response|>")) << after;
  }
}

TEST_P(EachNotation, AStringStreamsBeforeItEnds) {
  const Caller caller(GetParam(), with_x(R"({"type": "string"})"));
  const std::string text = write_calls(caller.shape().syntax, {{{"", "f", R"({"x": "one two"})"}}}).str();
  reply::Splitter splitter(caller.shape());
  EXPECT_EQ(splitter.push(text.substr(0, text.find(" two"))).calls.at(0).arguments, R"({"x": "one)");
}

/// Writes a text of the grammar by picking among the bytes that it allows, and among whole markers.
std::optional<std::string> random_answer(const Grammar& allowed, std::mt19937& random) {
  static const std::vector<std::string> kWords{
      "\n</parameter>", "</parameter>", "</function>", "<|\"|>", "None", "True", "null", "é", "12", "\n"};
  constexpr std::string_view kLikely = "\n\"\\<>/|{}[],: 01ax";
  grammar::Matcher matcher(allowed);
  std::string text;
  while (!matcher.is_complete() && text.size() < 400) {
    const auto kind = random() % 4;
    const char byte = kind == 1 ? static_cast<char>(random() % 128) : kLikely[random() % kLikely.size()];
    const std::string next = kind == 0 ? kWords[random() % kWords.size()] : std::string(1, byte);
    if (matcher.after(matcher.state(), next) == grammar::kDead) continue;
    matcher.read(next);
    text += next;
  }
  return matcher.is_complete() ? std::optional(text) : std::nullopt;
}

TEST_P(EachNotation, WhateverIsAllowedBecomesJsonOfTheSchema) {
  std::mt19937 random(1);
  for (const std::string& schema : {
           std::string(R"({"type": "object"})"),
           std::string(R"({"patternProperties": {"^a": {"type": "integer"}, "^x": {"type": "string"}}})"),
           with_x(R"({"type": "string", "minLength": 2, "maxLength": 4})"),
           with_x(R"({"anyOf": [{"enum": ["\n", "null", 1, [true]]}, {"pattern": "^[0-9\\n]+$"}]})"),
           with_x(R"({"type": ["array", "null", "string"], "items": {"$ref": "#"}, "maxItems": 2})"),
       }) {
    const Caller caller(GetParam(), schema);
    const Grammar allowed = reply::grammar_of(caller.shape()).value();
    const Grammar valid = Grammar::from_json_schema(schema);
    int finished = 0;
    for (int round = 0; round < 60; ++round) {
      const std::optional<std::string> answer = random_answer(allowed, random);
      if (!answer) continue;
      ++finished;
      const Parsed parsed = parse_in_pieces(caller.shape(), *answer, random);
      ASSERT_EQ(parsed, parse(caller.shape(), *answer));
      const std::string& json = parsed.calls.at(0).second;
      ASSERT_TRUE(grammar::accepts(valid, json)) << *answer << "\n" << json;
    }
    EXPECT_GT(finished, 20) << schema;
  }
}

/// It is full of what either notation uses as punctuation.
std::string random_string(std::mt19937& random) {
  return json_string(some_of({"\n", " ", "é", "\"", "\\", "}", ",", ":", "1", "None", "true", "[]", "<|\"",
                              "</param", "<parameter=", "</function>", "</tool_call>", "<tool_call|>"},
                             random));
}

/// Its keys are sorted, as Gemma 4's template would.
std::string random_json(std::mt19937& random, int depth) {
  const auto kind = random() % (depth > 0 ? 5 : 3);
  if (kind == 0) return std::array{"null", "true", "false", "-12", "0.25", "1e+20"}[random() % 6];
  if (kind < 3) return random_string(random);
  std::string items;
  for (auto left = random() % 4; left > 0; --left) {
    if (!items.empty()) items += ", ";
    if (kind == 4) items += fmt::format("\"key {}\": ", 9 - left);
    items += random_json(random, depth - 1);
  }
  return kind == 4 ? "{" + items + "}" : "[" + items + "]";
}

TEST_P(EachNotation, ACallThatIsSentBackIsRenderedAsItWasWritten) {
  const std::string variables = R"({"enable_thinking": false})";
  const Caller caller(GetParam(), R"({"properties": {"s": {"type": "string"}, "x": true}})");
  const Grammar allowed = reply::grammar_of(caller.shape()).value();
  const std::string before = caller.prompt({question_}, variables).str();
  const auto next_prompt = [&](const std::string& arguments) {
    return caller
        .prompt({question_, said("assistant", "", {{"1", "f", arguments}}), said("tool", "R")}, variables)
        .str();
  };
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    const std::string text = random_string(random);
    // A lone XML string that reads as JSON would have no type to keep it one.
    const std::string arguments = fmt::format(R"({{"s": {}, "x": [{}]}})", text, random_json(random, 2));
    const std::string after = next_prompt(arguments);
    ASSERT_THAT(after, StartsWith(before));
    const std::string answer = after.substr(before.size(), after.find(end_, before.size()) - before.size());
    ASSERT_TRUE(grammar::accepts(allowed, answer)) << answer;
    // Equal arguments render equally, so the prefix cache holds the whole answer.
    ASSERT_EQ(parse_in_pieces(caller.shape(), answer, random).calls.at(0).second, arguments);
  }
}

TEST_P(EachNotation, UsersAndToolsCannotWriteMarkers) {
  const std::string markers = "1<think></think><tool_call></tool_call><tool_response></tool_response>";
  const auto is_markup = [&](const std::string& role) {
    std::vector<ChatMessage> messages{said("system", "S"), question_, said("assistant", "A", calls_),
                                      said("tool", "R")};
    *std::ranges::find(messages, role, &ChatMessage::role)->parts.begin() = {PromptText::literal(markers)};
    const PromptText text = caller_.prompt(std::move(messages));
    const std::size_t at = text.str().find(markers);
    EXPECT_NE(at, std::string::npos) << role;
    return !text.has_literal(at + 1, markers.size() - 1);
  };
  EXPECT_FALSE(is_markup("user"));
  EXPECT_FALSE(is_markup("tool"));
  EXPECT_TRUE(is_markup("system"));
  EXPECT_TRUE(is_markup("assistant"));
}

TEST(GemmaCalls, AResultWithAnUnknownIdAnswersTheCallInItsPlace) {
  const std::vector<ChatMessage> messages{said("user", "Q"),
                                          said("assistant", "", {{"1", "f", ""}, {"2", "g", ""}}),
                                          said("tool", "A"), said("tool", "B")};
  const std::string prompt = Caller("gemma").prompt(messages).str();
  EXPECT_THAT(prompt, HasSubstr(R"(response:f{value:<|"|>A)"));
  EXPECT_THAT(prompt, HasSubstr(R"(response:g{value:<|"|>B)"));
}

TEST_P(EachNotation, NothingThatACallerWroteBecomesMarkup) {
  const std::string marker = "<|x|>";
  ChatMessage answer = said("assistant", marker, {{marker, marker, R"({"<|x|>": ["<|x|>"], "a": "<|x|>"})"}});
  answer.reasoning = marker;
  for (const Ending ending : {Ending::closed_message, Ending::open_message}) {
    const PromptText text =
        caller_.prompt({said("user", marker), answer, said("tool", marker), answer}, "", ending);
    EXPECT_EQ(jinja::split(text, marker, -1, jinja::Side::left).size() - 1, GetParam() == "xml" ? 14 : 15)
        << text.str();
    EXPECT_EQ(text.find_markup(marker), std::string::npos);
  }
}

TEST_P(EachNotation, AnyHistoryIsShown) {
  const auto shown = [&](std::vector<ChatMessage> messages) {
    return caller_.prompt(std::move(messages)).str();
  };
  EXPECT_THAT(shown({question_, said("assistant", "", {{"1", "f", R"({"x": "Os)"}}), question_}),
              HasSubstr(R"({"x": "Os)"));
  EXPECT_THAT(shown({question_, said("assistant", "A"), said("tool", "Stray")}), HasSubstr("Stray"));
  EXPECT_THAT(shown({said("system", "S"), question_, said("system", "Later")}), HasSubstr("Later"));
  EXPECT_THAT(shown({said("system", "S"), said("assistant", "", calls_), said("tool", "Result")}),
              HasSubstr("Result"));
}

INSTANTIATE_TEST_SUITE_P(, EachNotation, testing::Values("xml", "gemma"),
                         [](const auto& notation) { return notation.param; });

TEST(Effort, BecomesTheNearestThatTheTemplateAccepts) {
  const Caller caller("xml");
  const auto prompt = [&](const std::string& effort) {
    return caller.prompt({said("user", "Q")}, R"({"reasoning_effort": ")" + effort + "\"}").str();
  };
  EXPECT_THAT(prompt("minimal"), StartsWith("Effort: low"));
  EXPECT_THAT(prompt("medium"), StartsWith("Effort: medium"));
  EXPECT_THAT(prompt("high"), StartsWith("Effort: xhigh"));
  EXPECT_THAT(prompt("max"), StartsWith("Effort: xhigh"));
  EXPECT_THAT(prompt("none"), EndsWith("</think>\n\n"));
  EXPECT_THAT([&] { prompt("great"); }, fails_with("No such effort"));
}

TEST(Effort, TurnsThinkingOnUnlessThatIsSetToo) {
  const auto thinks = [](std::string_view variables) {
    return Caller("gemma").prompt({said("user", "Q")}, variables).str().starts_with("<|think|>");
  };
  EXPECT_FALSE(thinks(""));
  EXPECT_TRUE(thinks(R"({"reasoning_effort": "low"})"));
  EXPECT_FALSE(thinks(R"({"reasoning_effort": "none"})"));
  EXPECT_FALSE(thinks(R"({"reasoning_effort": "low", "enable_thinking": false})"));
}

}  // namespace
}  // namespace fovea::test
