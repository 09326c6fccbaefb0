// Recurrent state and sliding windows cannot be rewound, yet a chat must not recompute its history.

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

Prompt reasoning_chat(std::vector<Part> question) {
  return {.messages = {{"system", {std::string(90, '!')}}, {"user", std::move(question)}},
          .template_variables = R"({"enable_thinking": true})"};
}

class LongChat : public testing::TestWithParam<std::string> {
 protected:
  /// The reasoning is so long that the windows leave the prompt behind, and later prompts leave it out.
  Trace reason_and_answer(Model& model, const Prompt& prompt) const {
    const bool is_qwen = GetParam().starts_with("qwen");
    const std::vector<TokenId> reply =
        model.tokenize(is_qwen ? thoughts_ + "\n</think>\n\n" + answer_
                               : "<|channel>thought\n" + thoughts_ + "<channel|>" + answer_,
                       true);
    Trace result;
    GenerationOptions options{.max_tokens = static_cast<int>(reply.size())};
    options.choose_token = [&, next = 0](std::span<const float> logits) mutable {
      if (next == 0) result.logits.emplace_back(logits.begin(), logits.end());
      return reply.at(next++);
    };
    result.completion = model.generate(prompt, options);
    return result;
  }

  const std::string thoughts_ = std::string(900, '.');
  const std::string answer_ = "It is a pattern of many colours.";
};

TEST_P(LongChat, ATurnComputesOnlyWhatIsNew) {
  Model model = load_tiny(GetParam());
  Prompt chat = reasoning_chat({picture(0), "What is this?"});
  Trace last = reason_and_answer(model, chat);
  for (int turn = 2; turn <= 10; ++turn) {
    chat.messages.push_back({.role = "assistant", .parts = {answer_}, .reasoning = thoughts_});
    chat.messages.push_back({"user", {"And in turn " + std::to_string(turn) + "?"}});
    if (turn % 2 == 0) chat.messages.back().parts.emplace_back(picture(turn));
    const int previous_prompt = last.completion.prompt_tokens;
    last = reason_and_answer(model, chat);
    // What lies beyond the previous prompt is the previous answer and the new message.
    EXPECT_GE(last.completion.cached_tokens, previous_prompt - 16) << "turn " << turn;
  }
  EXPECT_EQ(model.stats().images_decoded, 6);
  EXPECT_EQ(last.logits, trace(model, chat, 1, false).logits);
}

INSTANTIATE_TEST_SUITE_P(, LongChat, testing::Values("qwen35", "qwen35-moe", "gemma4", "gemma4-moe"),
                         kind_as_name);

TEST(Snapshots, FollowTheSystemMessageAndEachImage) {
  Model model = load_tiny("qwen35");
  const Prompt first = reasoning_chat({picture(1), "and", picture(2), "Compare them."});
  trace(model, first);
  const std::vector<TokenId> tokens = model.prompt_tokens(first);
  const auto place_of = [&](const char* marker, int occurrence) {
    auto at = tokens.begin();
    while (occurrence-- > 0) at = std::find(at + 1, tokens.end(), model.tokenize(marker, true).at(0));
    return static_cast<int>(at - tokens.begin());
  };
  for (const auto& [other, cached] :
       {std::pair{reasoning_chat({"Something else"}), place_of("<|im_start|>", 1)},
        {reasoning_chat({picture(1), "Only this?"}), place_of("<|vision_end|>", 1)},
        {reasoning_chat({picture(1), "and", picture(2), "Which?"}), place_of("<|vision_end|>", 2)}}) {
    const Trace resumed = trace(model, other);
    EXPECT_EQ(resumed.completion.cached_tokens, cached);
    EXPECT_EQ(resumed.logits, trace(model, other, 4, false).logits);
  }
}

TEST(Snapshots, CountAgainstThePrefixCachesLimit) {
  const auto after_chats = [](std::size_t limit) {
    Model model = load_tiny("qwen35", {.prefix_cache_bytes = limit});
    for (int i = 0; i < 8; ++i) trace(model, reasoning_chat({picture(i), "What is this?"}));
    return model.stats();
  };
  // Three layers have six heads of 32 by 32 floats each.
  constexpr std::size_t kSnapshotBytes = 3 * 6 * 32 * 32 * sizeof(float);
  const ModelStats roomy = after_chats(1 << 30);
  EXPECT_GT(roomy.prefix_cache_bytes, roomy.kv_bytes + 8 * 2 * kSnapshotBytes);
  // Room for all their KV blocks is not enough.
  EXPECT_THAT(after_chats(roomy.kv_bytes).prefix_cache_bytes,
              testing::AllOf(testing::Gt(roomy.kv_bytes / 2), testing::Le(roomy.kv_bytes)));
}

}  // namespace
}  // namespace fovea::test
