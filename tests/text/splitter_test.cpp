#include <random>

#include "base/utf8.h"
#include "text/calling_templates.h"
#include "text/reply_support.h"

namespace fovea::test {
namespace {

using reply::Reasoning;

const std::string kPing = "<tool_call>\n{\"name\": \"ping\", \"arguments\": {}}\n</tool_call>";

reply::ReplyShape thinking(Reasoning reasoning) {
  reply::ReplyShape shape = shape_for(kHermes);
  shape.reasoning = reasoning;
  return shape;
}

Grammar only(std::string_view text) {
  grammar::GrammarBuilder builder;
  return builder.finish(builder.literal(text));
}

TEST(Splitter, GivesBackTheRandomPartsOfAnAnswerHoweverItIsCut) {
  std::mt19937 random(1);
  const std::vector<std::string> near_markers{
      "é", " ", "\n", "<", "</think", "<tool_call", "[TOOL_", "{", "{\"name\": \"get", "x"};
  const std::vector<std::string> in_strings{"é",        "}",     "{", "\\\"", "\\\\", "</tool_call>",
                                            "</think>", "[ARGS]"};
  for (const std::string& source :
       {kHermes, kLlama, kMistralList, kMistralArgs, kMistralCallId, std::string()}) {
    reply::ReplyShape shape = shape_for(source);
    for (const Reasoning reasoning : {Reasoning::absent, Reasoning::may_open, Reasoning::is_open}) {
      shape.reasoning = reasoning;
      const Grammar allowed = reply::grammar_of(shape).value();
      for (int round = 0; round < 100; ++round) {
        const auto gap = [&] { return some_of({" ", "\n"}, random); };
        Parsed expected;
        std::string answer;
        if (reasoning == Reasoning::is_open || (reasoning == Reasoning::may_open && random() % 2 == 0)) {
          if (reasoning == Reasoning::may_open) answer = gap() + "<think>";
          expected.reasoning = "R" + some_of(near_markers, random) + (random() % 2 == 0 ? kPing : ".");
          answer += gap() + expected.reasoning + gap() + "</think>" + gap();
        }
        if (random() % 3 > 0) expected.text = "T" + some_of(near_markers, random);
        std::vector<ToolCall> calls(random() % 3);
        for (ToolCall& call : calls) {
          call = {"id", random() % 2 == 0 ? "get" : "get_é",
                  R"({"x": ")" + some_of(in_strings, random) + "\"}"};
          expected.calls.emplace_back(call.name, call.arguments);
        }
        answer += expected.text;
        if (!calls.empty()) {
          answer += gap() + write_calls(shape.syntax, calls).str();
          expected.text.erase(expected.text.find_last_not_of(" \n") + 1);
        }
        ASSERT_EQ(parse_in_pieces(shape, answer, random), expected) << answer;
        ASSERT_TRUE(grammar::accepts(allowed, answer)) << answer;
      }
    }
  }
}

TEST(Splitter, DoesNotDependOnTheCutsEvenForNonsense) {
  std::mt19937 random(2);
  const std::vector<std::string> words{
      "<think>", "</think>", "<tool_call>\n", R"({"name": "get", "arguments": )", "{", "}", "\"", "\\", "é",
      "\n",      kPing};
  reply::ReplyShape shape = thinking(Reasoning::may_open);
  for (int round = 0; round < 2000; ++round) {
    shape.separates_reasoning = round % 2 == 0;
    const std::string answer = some_of(words, random) + some_of(words, random);
    ASSERT_EQ(parse_in_pieces(shape, answer, random), parse(shape, answer)) << answer;
  }
}

TEST(Splitter, HoldsBackOnlyWhatMayBeAMarker) {
  const reply::ReplyShape shape = thinking(Reasoning::may_open);
  reply::Splitter splitter(shape);
  EXPECT_EQ(splitter.push("<think>\nHm \n</thi").reasoning, "Hm");
  EXPECT_EQ(splitter.push("nk>\n\nA <tool").text, "A");
  EXPECT_EQ(splitter.push("s").text, " <tools");
  const reply::Pieces pieces = splitter.push("<tool_call>\n{\"name\": \"get\", \"arguments\": {\"x");
  ASSERT_EQ(pieces.calls.size(), 1);
  EXPECT_EQ(pieces.calls[0].name, "get");
  EXPECT_EQ(pieces.calls[0].arguments, "{\"x");
}

TEST(Splitter, AnAnswerThatIsCutShortKeepsWhatItHas) {
  reply::ReplyShape shape = thinking(Reasoning::may_open);
  EXPECT_EQ(parse(shape, " <thi"), Parsed{.text = " <thi"});
  EXPECT_EQ(parse(shape, "<think>Hm </thi"), Parsed{.reasoning = "Hm </thi"});
  EXPECT_EQ(parse(shape, "A <tool_"), Parsed{.text = "A <tool_"});
  EXPECT_EQ(parse(shape, "A \n"), Parsed{.text = "A \n"});
  EXPECT_EQ(parse(shape, "A <tool_call>\n{\"name\": \"pi"), Parsed{.text = "A"});
  EXPECT_EQ(parse(shape, kPing.substr(0, kPing.find("{}") + 1)), (Parsed{.calls = {{"ping", "{"}}}));
  shape.must_call = true;
  for (const char* answer : {"<t", " <tool_"}) EXPECT_EQ(parse(shape, answer), Parsed{});
}

TEST(Splitter, ReasoningOpensOnlyAtTheStart) {
  EXPECT_EQ(parse(thinking(Reasoning::may_open), "A<think>B</think>"), Parsed{.text = "A<think>B</think>"});
  EXPECT_EQ(parse(thinking(Reasoning::absent), "<think>B</think>"), Parsed{.text = "<think>B</think>"});
}

TEST(Splitter, ReasoningThatIsNotSeparatedStaysAsWrittenAndHoldsNoCalls) {
  reply::ReplyShape shape = thinking(Reasoning::may_open);
  shape.separates_reasoning = false;
  const std::string text = " <think>\n" + kPing + " </think>\n\nA";
  EXPECT_EQ(parse(shape, text + "\n" + kPing), (Parsed{.text = text, .calls = {{"ping", "{}"}}}));
}

TEST(Splitter, OfAPrefillOnlyCallsComeOut) {
  const reply::ReplyShape shape = thinking(Reasoning::may_open);
  EXPECT_EQ(parse(shape, "b", "A <"), Parsed{.text = "b"});
  EXPECT_EQ(parse(shape, " b", "<"), Parsed{.text = " b"});
  EXPECT_EQ(parse(shape, "", "A "), Parsed{});
  EXPECT_EQ(parse(shape, " so</think>B", "<think>Hm "), (Parsed{.reasoning = " so", .text = "B"}));
  for (std::size_t cut = 0; cut <= kPing.size(); ++cut)
    EXPECT_EQ(parse(shape, kPing.substr(cut), "A " + kPing.substr(0, cut)),
              (Parsed{.calls = {{"ping", "{}"}}}));
}

TEST(ReplyGrammar, BeginsAfterTheReasoning) {
  reply::ReplyShape shape = thinking(Reasoning::may_open);
  shape.tools.clear();
  shape.text = only(" yes");
  EXPECT_TRUE(allows(shape, " yes"));
  EXPECT_TRUE(allows(shape, "<think>No?</think>\n\n yes"));
  EXPECT_EQ(parse(shape, "<think>No?</think>\n\n yes"), (Parsed{.reasoning = "No?", .text = " yes"}));
  for (const char* answer :
       {"<think> yes", "<think></think>", "<think></think>no", "<think></think>\n\n\n yes"})
    EXPECT_FALSE(allows(shape, answer)) << answer;
  shape.reasoning = Reasoning::is_open;
  EXPECT_TRUE(allows(shape, "No?</think> yes"));
  EXPECT_FALSE(allows(shape, " yes"));
  shape.reasoning = Reasoning::absent;
  EXPECT_FALSE(allows(shape, "<think></think> yes"));
}

}  // namespace
}  // namespace fovea::test
