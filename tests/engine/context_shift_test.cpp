#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

class ContextShift : public testing::Test {
 protected:
  static Prompt only(const Prompt& chat, const std::vector<int>& kept) {
    Prompt trimmed;
    for (const int index : kept) trimmed.messages.push_back(chat.messages[index]);
    return trimmed;
  }

  /// As trace(), in a context of this many tokens.
  static Trace shifting(const Prompt& prompt, int context, int tokens) {
    Model model = load_tiny("smolvlm", {.context = context});
    return trace(model, prompt, {.max_tokens = tokens, .context_shift = true});
  }

  int length(const Prompt& prompt) const { return roomy_.cost(prompt).tokens; }

  Model roomy_ = load_tiny("smolvlm");
  Prompt chat_{{{"system", {"Be brief."}},
                {"user", {picture(1), "One?"}},
                {"assistant", {"One."}},
                {"user", {picture(2), "Two?"}},
                {"assistant", {"Two."}},
                {"user", {picture(3), "Three?"}}}};
};

TEST_F(ContextShift, ALongTurnLeavesOnlyIfItMust) {
  for (const std::vector<int>& kept : {std::vector{0, 3, 4, 5}, {0, 5}}) {
    const Prompt trimmed = only(chat_, kept);
    const Trace shifted = shifting(chat_, length(trimmed) + 4, 4);
    EXPECT_EQ(shifted.logits, trace(roomy_, trimmed).logits);
    EXPECT_EQ(shifted.completion.dropped_messages, 6 - std::ssize(kept));
  }
}

TEST_F(ContextShift, AnAnswerGoesOnAsTheTrimmedChatsWould) {
  const Trace shifted = shifting(chat_, length(chat_) + 2, 8);
  auto expected = trace(roomy_, only(chat_, {0, 3, 4, 5}), 8).logits;
  std::ranges::copy(trace(roomy_, chat_, 3).logits, expected.begin());
  EXPECT_EQ(shifted.logits, expected);
  EXPECT_EQ(shifted.completion.dropped_messages, 2);
  EXPECT_EQ(shifted.tiles_encoded, roomy_.cost(chat_).tiles);
}

TEST_F(ContextShift, ALongAnswerShiftsSeldomAndNeverRepeatsItsDraws) {
  Prompt chat;
  while (chat.messages.empty() || length(chat) < 900) {
    chat.messages.insert(chat.messages.end(), {{"assistant", {"b"}}, {"user", {"a"}}});
  }
  // Such biases leave only the draws to decide between two tokens.
  const GenerationOptions options{
      .sampling = {.temperature = 1, .seed = 1, .logit_bias = {{70, 1e30F}, {71, 1e30F}}},
      .max_tokens = 400,
      .context_shift = true};
  Model model = load_tiny("smolvlm", {.context = 1024});
  EXPECT_EQ(model.generate(chat, options).text, roomy_.generate(chat, options).text);
  EXPECT_THAT(model.stats().context_shifts, testing::AllOf(testing::Ge(1), testing::Le(2)));
}

TEST_F(ContextShift, MostLaterTurnsHitThePrefixCacheAndKeepMostOfTheChat) {
  constexpr int kContext = 2048;
  for (const int instructions : {1, 1000}) {
    Model model = load_tiny("smolvlm", {.context = kContext});
    Prompt chat{{{"system", {std::string(instructions, '\1')}}}};
    int shifted = 0;
    int reread = 0;
    for (int turn = 0; shifted < 30; ++turn) {
      chat.messages.push_back({"user", {std::to_string(turn) + "?"}});
      const Completion answer = model.generate(chat, {.max_tokens = 1, .context_shift = true});
      chat.messages.push_back({"assistant", {"Yes."}});
      if (answer.dropped_messages == 0) continue;
      ++shifted;
      reread += answer.prompt_tokens - answer.cached_tokens > 200;
      constexpr int kLongestTurn = 40;
      EXPECT_GE(answer.prompt_tokens, kContext - (kContext - instructions) / 4 - kLongestTurn);
    }
    EXPECT_THAT(reread, testing::AllOf(testing::Ge(1), testing::Le(6)));
  }
}

TEST_F(ContextShift, ShiftsOnceForEachStepWithTurnsOfAnySize) {
  constexpr int kContext = 2048;
  for (const int size : {120, 180, 240}) {
    Model model = load_tiny("smolvlm", {.context = kContext});
    Prompt chat;
    int shifts = 0;
    for (int turn = 0, dropped = 0; turn < 30; ++turn) {
      chat.messages.push_back({"user", {std::string(size, '\1')}});
      const Completion answer = model.generate(chat, {.max_tokens = 1, .context_shift = true});
      chat.messages.push_back({"assistant", {"Yes."}});
      shifts += std::exchange(dropped, answer.dropped_messages) != answer.dropped_messages;
    }
    EXPECT_LE(shifts, (length(chat) - kContext) / (kContext / 4) + 1) << size;
  }
}

TEST_F(ContextShift, TheLastQuestionNeverLeaves) {
  const int least = length(only(chat_, {0, 5}));
  EXPECT_THROW(shifting(chat_, least - 1, 1), ContextExceeded);
  EXPECT_EQ(shifting(chat_, least + 1, 8).completion.finish_reason, FinishReason::context_full);
}

TEST_F(ContextShift, AnAgentsEarlierRoundsLeave) {
  Prompt chat{{{"user", {"Find the button."}}}};
  for (int i = 0; i < 3; ++i) {
    chat.messages.push_back({"assistant", {}, {{"id", "look", "{}"}}});
    chat.messages.push_back({"tool", {picture(i)}, {}, "id"});
  }
  const Prompt trimmed = only(chat, {0, 5, 6});
  EXPECT_EQ(shifting(chat, length(trimmed) + 4, 4).logits, trace(roomy_, trimmed).logits);
  EXPECT_THROW(shifting(chat, length(trimmed) - 1, 1), ContextExceeded);
}

}  // namespace
}  // namespace fovea::test
