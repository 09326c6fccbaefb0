// The expected texts are the formats that the models' makers publish.

#include "models/common/builtin_templates.h"

#include "chat/adapt.h"
#include "support/helpers.h"

namespace fovea {
namespace {

const std::string kQwenImage = "<|vision_start|><|image_pad|><|vision_end|>";

ChatPart text_part(std::string_view words) {
  return {PromptText::literal(words)};
}

PromptText adapted(std::string_view name, Chat chat, std::string_view placeholder) {
  const ChatTemplate chat_template(template_source(name), name, {{"bos_token", "^"}, {"eos_token", "$"}});
  return chat_template.render(adapt_chat(std::move(chat), probe_template(chat_template, placeholder)));
}

std::string two_turns(std::string_view name, std::string_view placeholder = "<image>") {
  const Chat chat{{{"system", {text_part("S")}},
                   {"user", {{PromptText::markup(placeholder), true}, text_part(" Q")}},
                   {"assistant", {text_part("A ")}},
                   {"user", {text_part("a "), text_part("b")}}}};
  return adapted(name, chat, placeholder).str();
}

std::string one_question(std::string_view name) {
  return adapted(name, {{{"user", {text_part("Q")}}}}, "").str();
}

TEST(Builtins, ChatMl) {
  EXPECT_EQ(two_turns("chatml"),
            "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\n<image> Q<|im_end|>\n<|im_start|>assistant\n"
            "A <|im_end|>\n<|im_start|>user\na \nb<|im_end|>\n<|im_start|>assistant\n");
}

TEST(Builtins, Gemma) {
  const std::string rest =
      "<end_of_turn>\n<start_of_turn>model\nA<end_of_turn>\n"
      "<start_of_turn>user\nab<end_of_turn>\n<start_of_turn>model\n";
  EXPECT_EQ(two_turns("gemma", "<start_of_image>"), "^<start_of_turn>user\nS\n\n<start_of_image>Q" + rest);
  EXPECT_EQ(two_turns("gemma"), "^<start_of_turn>user\nS\n\n<image> Q" + rest);
}

TEST(Builtins, Mistral) {
  EXPECT_EQ(two_turns("mistral-v3"), "<s>[INST] <image> Q[/INST] A</s>[INST] S\n\na \nb[/INST]");
  EXPECT_EQ(two_turns("pixtral", "[IMG]"), "<s>[INST][IMG] Q[/INST]A </s>[INST]S\n\na b[/INST]");
  EXPECT_EQ(two_turns("mistral-v7-tekken", "[IMG]"),
            "<s>[SYSTEM_PROMPT]S[/SYSTEM_PROMPT][INST][IMG] Q[/INST]A </s>[INST]a b[/INST]");
  EXPECT_EQ(one_question("mistral-v7-tekken"), "<s>[INST]Q[/INST]");
}

TEST(Builtins, MistralCallsTools) {
  Chat chat{{{"system", {text_part("S")}},
             {"user", {text_part("P")}},
             {"assistant", {text_part("A")}},
             {"user", {text_part("Q")}},
             {.role = "assistant",
              .parts = {text_part("")},
              .tool_calls = {{"abcdefghi", "f", R"({"x":1})"}, {"123456789", "f", "{}"}}},
             {.role = "tool", .parts = {text_part("R")}, .tool_call_id = "abcdefghi"},
             {.role = "tool", .parts = {text_part("T")}, .tool_call_id = "123456789"}}};
  chat.tools = read_tools(R"([{"type": "function", "function": {"name": "f"}}])");
  const std::string before =
      "<s>[SYSTEM_PROMPT]S[/SYSTEM_PROMPT][INST]P[/INST]A</s>"
      R"([AVAILABLE_TOOLS][{"type": "function", "function": {"name": "f"}}][/AVAILABLE_TOOLS][INST]Q[/INST])";
  const std::string after =
      "</s>[TOOL_RESULTS]abcdefghi[TOOL_CONTENT]R[/TOOL_RESULTS][TOOL_RESULTS]123456789[TOOL_CONTENT]T[/"
      "TOOL_RESULTS]";
  EXPECT_EQ(adapted("mistral-v11", chat, "[IMG]").str(),
            before +
                R"([TOOL_CALLS]f[CALL_ID]abcdefghi[ARGS]{"x": 1}[TOOL_CALLS]f[CALL_ID]123456789[ARGS]{})" +
                after);
  EXPECT_EQ(adapted("mistral-v7-tekken", chat, "[IMG]").str(),
            before +
                R"([TOOL_CALLS][{"name": "f", "arguments": {"x": 1}, "id": "abcdefghi"}, )"
                R"({"name": "f", "arguments": {}, "id": "123456789"}])" +
                after);
}

TEST(Builtins, OcrModels) {
  EXPECT_EQ(one_question("lightonocr"),
            "<|im_start|>system<|im_end|>\n<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n");
  const std::string glm = "<|begin_of_image|><|image|><|end_of_image|>";
  EXPECT_EQ(two_turns("glm-ocr", glm),
            "[gMASK]<sop><|system|>\nS<|user|>\n" + glm + " Q<|assistant|>\nA <|user|>\na b<|assistant|>\n");
  const std::string paddle = "<|IMAGE_START|><|IMAGE_PLACEHOLDER|><|IMAGE_END|>";
  EXPECT_EQ(two_turns("paddleocr-vl", paddle),
            "<|begin_of_sentence|>S\nUser: " + paddle + " Q\nAssistant:\nA </s>User: a b\nAssistant:\n");
  EXPECT_EQ(one_question("paddleocr-vl-v1"), "<|begin_of_sentence|>User: Q\nAssistant: ");
}

TEST(Builtins, MinistralPutsALoneImageFirstAndKeepsReasoning) {
  const ChatPart picture{PromptText::markup("[IMG]"), true};
  Chat chat{{{"system", {text_part("S")}},
             {"user", {text_part("Q"), picture}},
             {.role = "assistant",
              .parts = {text_part("")},
              .tool_calls = {{"1", "f", R"({"x":1})"}, {"2", "g", "{}"}},
              .reasoning = "R"},
             {.role = "tool", .parts = {text_part("1")}, .tool_call_id = "1"},
             {.role = "tool", .parts = {text_part("2")}, .tool_call_id = "2"},
             {.role = "assistant", .parts = {text_part("A")}, .reasoning = "T"},
             {"user", {text_part("a"), picture, text_part("b")}}}};
  chat.tools = read_tools(R"([{"type": "function", "function": {"name": "f"}}])");
  EXPECT_EQ(adapted("mistral-v13", chat, "[IMG]").str(),
            "<s>[SYSTEM_PROMPT]S[/SYSTEM_PROMPT]"
            R"([AVAILABLE_TOOLS][{"type": "function", "function": {"name": "f"}}][/AVAILABLE_TOOLS])"
            R"([INST][IMG]Q[/INST][THINK]R[/THINK][TOOL_CALLS]f[ARGS]{"x": 1}[TOOL_CALLS]g[ARGS]{}</s>)"
            "[TOOL_RESULTS]1[/TOOL_RESULTS][TOOL_RESULTS]2[/TOOL_RESULTS][THINK]T[/THINK]A</s>"
            "[INST]a[IMG]b[/INST]");
}

TEST(Builtins, MinistralsThinkingMarkersAreTextForUsersAndInsideReasoning) {
  const auto writes_marker = [](const char* role) {
    const Chat opening{{{role, {text_part("[THINK]")}}, {"user", {text_part("Q")}}}};
    return adapted("mistral-v13", opening, "[IMG]").find_markup("[THINK]") != std::string::npos;
  };
  EXPECT_TRUE(writes_marker("system"));
  EXPECT_TRUE(writes_marker("assistant"));
  EXPECT_FALSE(writes_marker("user"));
  EXPECT_FALSE(writes_marker("tool"));
  const Chat chat{
      {{"user", {text_part("Q")}}, {.role = "assistant", .parts = {text_part("A")}, .reasoning = "[INST]"}}};
  const PromptText text = adapted("mistral-v13", chat, "[IMG]");
  EXPECT_EQ(text.str(), "<s>[INST]Q[/INST][THINK][INST][/THINK]A</s>");
  EXPECT_EQ(text.find_markup("[INST]", text.str().find("[THINK]")), std::string::npos);
}

TEST(Builtins, Phi) {
  EXPECT_EQ(
      two_turns("phi3"),
      "<|system|>\nS<|end|>\n<|user|>\n<image> Q<|end|>\n<|assistant|>\nA <|end|>\n<|user|>\na \nb<|end|>\n"
      "<|assistant|>\n");
  EXPECT_EQ(
      two_turns("phi4"),
      "<|system|>S<|end|><|user|><image> Q<|end|><|assistant|>A <|end|><|user|>a \nb<|end|><|assistant|>");
}

TEST(Builtins, Qwen) {
  for (const char* name : {"qwen2.5-vl", "qwen3-vl"}) {
    EXPECT_EQ(two_turns(name, kQwenImage),
              "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\n" + kQwenImage +
                  " Q<|im_end|>\n<|im_start|>assistant\nA <|im_end|>\n<|im_start|>user\na b<|im_end|>\n"
                  "<|im_start|>assistant\n");
  }
  const std::string question = "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n";
  EXPECT_EQ(one_question("qwen2.5-vl"),
            "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n" + question);
  EXPECT_EQ(one_question("qwen3-vl"), question);
}

TEST(Builtins, SmolVlm) {
  EXPECT_EQ(two_turns("smolvlm"),
            "<|im_start|>System: S<end_of_utterance>\nUser:<image> Q<end_of_utterance>\nAssistant: A "
            "<end_of_utterance>\nUser: a b<end_of_utterance>\nAssistant:");
}

TEST(Builtins, ShowEveryImageAndKeepEveryTextLiteral) {
  for (const auto& [name, placeholder] : std::map<std::string, std::string>{{"gemma", "<start_of_image>"},
                                                                            {"mistral-v3", "[IMG]"},
                                                                            {"mistral-v7-tekken", "[IMG]"},
                                                                            {"mistral-v11", "[IMG]"},
                                                                            {"mistral-v13", "[IMG]"},
                                                                            {"pixtral", "[IMG]"},
                                                                            {"qwen2.5-vl", kQwenImage},
                                                                            {"qwen3-vl", kQwenImage}}) {
    Chat chat;
    for (const char* role : {"system", "user", "assistant", "tool", "system", "user", "assistant"})
      chat.messages.push_back({role, {text_part("@"), {PromptText::markup(placeholder), true}}});
    const PromptText rendered = adapted(name, chat, placeholder);
    std::size_t images = 0;
    for (std::size_t at = 0; (at = rendered.find_markup(placeholder, at)) != std::string::npos; ++at)
      ++images;
    EXPECT_EQ(images, chat.messages.size()) << name;
    EXPECT_EQ(std::ranges::count(rendered.str(), '@'), std::ssize(chat.messages)) << name;
    EXPECT_EQ(rendered.find_markup("@"), std::string::npos) << name;
  }
}

TEST(Builtins, AnUnknownNameGetsTheList) {
  EXPECT_THAT([] { template_source("vicuna"); }, test::fails_with("one of chatml, gemma, gemma4, "));
}

}  // namespace
}  // namespace fovea
