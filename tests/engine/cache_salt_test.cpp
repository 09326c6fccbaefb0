#include <future>
#include <latch>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

GenerationOptions salted(const std::string& salt) {
  return {.max_tokens = 2, .cache_salt = salt};
}

TEST(CacheSalt, OnlyTheSameSaltFindsAPromptOrItsTiles) {
  Model model = load_tiny("smolvlm");
  const Prompt prompt = ask({picture(1), std::string(300, '\1')});
  const Trace first = trace(model, prompt, salted("a"));
  for (const std::string& salt : {std::string(), std::string("b"), std::string("a\0", 2)}) {
    const Trace other = trace(model, prompt, salted(salt));
    EXPECT_EQ(other.completion.cached_tokens, 0);
    EXPECT_EQ(other.tiles_encoded, model.cost(prompt).tiles);
    EXPECT_EQ(other.logits, first.logits);
  }
  EXPECT_EQ(model.generate(prompt, salted("a")).cached_tokens, first.completion.prompt_tokens - 1);
  EXPECT_EQ(trace(model, ask({"Another start", picture(1)}), salted("a")).tiles_encoded, 0);
}

TEST(CacheSalt, HoldsForHiddenStatesAndEncodedPrompts) {
  Model model = load_tiny("smolvlm");
  const Prompt prompt = ask({picture(1)});
  for (int round = 0; round < 2; ++round) {
    model.hidden_states(prompt, Pooling::mean, salted("a"));
    model.encode(prompt, {}, "b");
    model.encode(prompt);
    EXPECT_EQ(model.stats().tiles_encoded, 3 * model.cost(prompt).tiles);
  }
}

TEST(CacheSalt, HoldsForTilesInFlight) {
  Model model = load_tiny("smolvlm");
  const Prompt prompt = ask({picture(1)});
  std::latch both_have_tiles(2);
  const auto answer = [&](const std::string& salt) {
    GenerationOptions options = salted(salt);
    options.on_progress = [&](const Progress& progress) {
      if (progress.stage == Progress::Stage::encoding_tiles && progress.done == 0)
        both_have_tiles.arrive_and_wait();
    };
    model.generate(prompt, options);
  };
  auto other = std::async(std::launch::async, answer, "a");
  answer("b");
  other.get();
  EXPECT_EQ(model.stats().tiles_encoded, 2 * model.cost(prompt).tiles);
}

TEST(CacheSalt, SurvivesAContextShift) {
  const Prompt last = ask({"Two?"});
  const Prompt chat{{{"user", {std::string(100, '\1')}}, {"assistant", {"One."}}, last.messages[0]}};
  Model model = load_tiny("smolvlm", {.context = load_tiny("smolvlm").cost(chat).tokens + 1});
  const Trace shifted = trace(model, chat, {.max_tokens = 6, .context_shift = true, .cache_salt = "a"});
  ASSERT_EQ(shifted.completion.dropped_messages, 2);
  EXPECT_EQ(model.generate(last, salted("")).cached_tokens, 0);
  EXPECT_EQ(model.generate(last, salted("a")).cached_tokens, model.cost(last).tokens - 1);
}

}  // namespace
}  // namespace fovea::test
