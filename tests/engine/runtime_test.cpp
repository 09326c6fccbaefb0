#include <filesystem>
#include <future>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

long threads_of_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(Runtime, ModelsShareTheirThreads) {
  const Model first = load_tiny("llama-text", {.threads = 5});
  const long before = threads_of_process();
  const Model second = load_tiny("qwen3-text", {.threads = 5});
  EXPECT_EQ(threads_of_process(), before);
}

TEST(Runtime, AModelsKvBudgetLeavesOutWhatOthersHold) {
  const Model first = load_tiny("llama-text");
  const std::size_t alone = first.stats().kv_limit_bytes;
  {
    Model second = load_tiny("qwen3-text");
    const std::size_t beside_weights = first.stats().kv_limit_bytes;
    EXPECT_GE(alone - beside_weights, second.info().weight_bytes);
    second.generate(ask({"Hello"}), {.max_tokens = 1});
    EXPECT_EQ(beside_weights - first.stats().kv_limit_bytes, second.stats().kv_bytes);
  }
  EXPECT_EQ(first.stats().kv_limit_bytes, alone);
}

TEST(Runtime, ModelsThatLoadAndAnswerAtOnceGiveWhatEachGivesAlone) {
  const auto answer = [](const char* kind) {
    Model model = load_tiny(kind, {.threads = 2});
    return trace(model, ask({picture(1), std::string(700, 'a')}), 30).logits;
  };
  const auto smolvlm = answer("smolvlm");
  const auto gemma = answer("gemma3");
  for (int i = 0; i < 3; ++i) {
    auto beside = std::async(std::launch::async, answer, "gemma3");
    EXPECT_EQ(answer("smolvlm"), smolvlm);
    EXPECT_EQ(beside.get(), gemma);
  }
}

TEST(PreparedPrompt, AnswersAsItsPromptDoesButOnlyInItsOwnModel) {
  Model model = load_tiny("smolvlm");
  const Prompt prompt = ask({picture(1), "What?"});
  const PreparedPrompt prepared = model.prepare(prompt);
  const GenerationOptions options{.max_tokens = 8, .ignore_stop_tokens = true, .use_cache = false};
  EXPECT_EQ(prepared.cost().tokens, model.cost(prompt).tokens);
  EXPECT_EQ(model.generate(prepared, options).text, model.generate(prompt, options).text);
  EXPECT_EQ(model.hidden_states(prepared, Pooling::mean).values,
            model.hidden_states(prompt, Pooling::mean).values);
  EXPECT_THAT([&] { load_tiny("smolvlm").generate(prepared, options); }, fails_with("another model"));
}

}  // namespace
}  // namespace fovea::test
