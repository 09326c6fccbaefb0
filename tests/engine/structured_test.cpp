#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

Grammar exactly(const std::string& text) {
  return Grammar::from_gbnf("root ::= \"" + text + "\"");
}

Prompt continuing(std::vector<Part> parts) {
  return {.messages = {{"user", {"Hi"}}, {"assistant", std::move(parts)}}, .ending = Ending::open_message};
}

class EveryKindUnderAGrammar : public testing::TestWithParam<std::string> {
 protected:
  Model model_ = load_tiny(GetParam());
};

// Some families drop a leading space, or trim their answers.
TEST_P(EveryKindUnderAGrammar, WritesItsTextExactly) {
  for (const std::string text : {" the é ", "a b"}) {
    const GenerationOptions options{.sampling = {.temperature = 9, .seed = 1}, .grammar = exactly(text)};
    for (const Completion& completion : model_.generate_choices(ask({"Hi"}), 3, options)) {
      EXPECT_EQ(completion.text, text);
      EXPECT_EQ(completion.finish_reason, FinishReason::stop);
    }
  }
}

// Some templates trim the message, and then the model has to write the space.
TEST_P(EveryKindUnderAGrammar, GoesOnFromAnOpenMessage) {
  const Prompt prompt = continuing({"It is "});
  const std::string text = model_.generate(prompt, {.grammar = exactly("It is red")}).text;
  EXPECT_THAT(model_.prompt_text(prompt, "@") + text, testing::EndsWith("It is red"));
}

INSTANTIATE_TEST_SUITE_P(, EveryKindUnderAGrammar, kinds_in({"families"}), kind_as_name);

class StructuredAnswer : public testing::Test {
 protected:
  Model model_ = load_tiny("smolvlm");
};

TEST_F(StructuredAnswer, BadOptionsFailBeforeAnyProgress) {
  const auto answering = [&](Prompt prompt, GenerationOptions options) {
    options.on_progress = [](const Progress&) { ADD_FAILURE() << "progress was reported"; };
    return [=, this] { model_.generate(prompt, options); };
  };
  const Prompt prompt = ask({picture(1)});
  EXPECT_THAT(answering(prompt, {.tool_choice = ToolChoice{.must_call = true}}), fails_with("has no tools"));
  EXPECT_THAT(answering(prompt, {.tool_choice = ToolChoice{.names = {"oven"}}}), fails_with("oven"));
  EXPECT_THAT(answering(prompt, {.choose_token = [](auto) { return 0; }, .grammar = exactly("a")}),
              fails_with("choose_token"));
  EXPECT_THAT(answering(continuing({"b"}), {.grammar = exactly("a")}), fails_with("cannot be continued"));
  EXPECT_THAT(answering(continuing({picture(1)}), {.grammar = exactly("a")}), fails_with("with images"));
}

TEST_F(StructuredAnswer, OptionsWithNothingToDoChangeNothing) {
  const GenerationOptions options{.tool_choice = ToolChoice{}, .separates_reasoning = true};
  const std::string text = R"(<think>a</think>{"name": "f", "arguments": {}})";
  EXPECT_EQ(dictate(model_, text, options).text, text);
}

TEST_F(StructuredAnswer, ToolsLeaveFreeTextAsItWas) {
  Prompt prompt = ask({"Hi"});
  prompt.tools = R"([{"name": "f"}])";
  GenerationOptions options{.sampling = {.temperature = 9, .seed = 1}, .max_tokens = 60};
  const std::string plain = model_.generate(prompt, options).text;
  options.tool_choice.emplace();
  EXPECT_EQ(model_.generate(prompt, options).text, plain);
}

TEST_F(StructuredAnswer, AFinishedGrammarEndsAnAnswerThatIgnoresStopTokens) {
  const Completion completion = model_.generate(
      ask({"Hi"}), {.ignore_stop_tokens = true, .grammar = Grammar::from_gbnf("root ::= [z]{0,5}")});
  EXPECT_EQ(completion.text, "zzzzz");
  EXPECT_EQ(completion.finish_reason, FinishReason::stop);
}

TEST(Reasoning, ReachesOnTextOnlyIfItIsNotSeparated) {
  Model model = load_tiny("smolvlm", {.chat_template = "{{ messages[0].content }}<think>\n"});
  for (const bool separates : {true, false}) {
    std::string shown;
    const Completion completion =
        dictate(model, "Hm\n</think>\nYes",
                {.on_text = [&](std::string_view text) { shown += text; }, .separates_reasoning = separates});
    EXPECT_EQ(shown, separates ? "Yes" : "Hm\n</think>\nYes");
    EXPECT_EQ(completion.reasoning, separates ? "Hm" : "");
  }
}

}  // namespace
}  // namespace fovea::test
