// A request that runs out of memory at any point fails, and leaves the engine as good as before.

#include <atomic>
#include <optional>
#include <thread>

#include "base/thread_pool.h"
#include "engine/tiny.h"
#include "faults/failing_heap.h"

namespace fovea::test {
namespace {

/// Tokens with their log-probabilities, which would show a single wrong row in a cache.
using Answers = std::vector<std::pair<TokenId, double>>;

Answers answers_to(Model& model, const Prompt& prompt, int choices = 1, int tokens = 3) {
  const std::vector<Completion> completions =
      model.generate_choices(prompt, choices,
                             {.sampling = {.temperature = 1, .seed = 1},
                              .max_tokens = tokens,
                              .ignore_stop_tokens = true,
                              .logprobs = 0});
  const Spared spared;
  Answers answers;
  for (const Completion& completion : completions) {
    for (const GeneratedToken& token : completion.tokens) answers.emplace_back(token.id, token.logprob);
  }
  return answers;
}

/// Nothing if it failed as a lack of memory should. Any other exception would blame the request.
std::optional<Answers> try_with(long allocation, Shortage shortage, const std::function<Answers()>& request) {
  try {
    const FailingHeap heap(allocation, shortage);
    return request();
  } catch (const std::bad_alloc&) {
  } catch (const EngineFailure&) {
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  EXPECT_TRUE(FailingHeap::has_struck());
  return std::nullopt;
}

void expect_no_page_lost(const Model& model) {
  EXPECT_EQ(model.stats().kv_bytes, model.stats().prefix_cache_bytes);
}

/// More prompts than the caches of with_small_caches hold, so that each is new to them when its turn comes
/// again.
class Questions {
 public:
  Questions(const std::string& kind, int choices, int rows_in_common = 1) {
    Model model = load_tiny(kind, {.threads = 1});
    const std::string common_start(rows_in_common, '7');
    for (int i = 0; i < kCount; ++i) {
      Prompt prompt = ask({common_start, picture(i, {40, 30}), "What is it?", picture(kCount + i, {30, 30})});
      prompt.image_budget.max_tokens = 64;
      usual_.push_back(answers_to(model, prompts_.emplace_back(std::move(prompt)), choices));
    }
  }

  void next() { index_ = (index_ + 1) % kCount; }
  const Prompt& prompt() const { return prompts_[index_]; }
  const Answers& usual() const { return usual_[index_]; }

 private:
  static constexpr int kCount = 8;

  std::vector<Prompt> prompts_;
  std::vector<Answers> usual_;
  int index_ = 0;
};

ModelOptions with_small_caches(const std::string& kind, int threads) {
  Model model = load_tiny(kind, {.threads = 1});
  answers_to(model, Questions(kind, 1).prompt());
  ModelOptions options{.threads = threads};
  options.tile_cache_bytes = 2 * model.stats().tile_cache_bytes;
  options.prefix_cache_bytes = 4 * model.stats().kv_bytes;
  return options;
}

class OutOfMemory : public testing::TestWithParam<Shortage> {
 protected:
  static void sweep_alone(const std::string& kind, int rows_in_common, int stride) {
    constexpr int kChoices = 2;
    Questions questions(kind, kChoices, rows_in_common);
    Model model = load_tiny(kind, with_small_caches(kind, 2));
    const auto request = [&] { return answers_to(model, questions.prompt(), kChoices); };
    sweep(stride, [&](long allocation) {
      questions.next();
      EXPECT_EQ(try_with(allocation, GetParam(), request).value_or(questions.usual()), questions.usual());
      expect_no_page_lost(model);
      EXPECT_EQ(request(), questions.usual());
    });
  }
};

TEST_P(OutOfMemory, InARequestWithImages) {
  sweep_alone("smolvlm", 1, 41);
}

TEST_P(OutOfMemory, InALongPromptWithSlidingWindows) {
  sweep_alone("gemma3", 300, 211);
}

/// Only a first request maps pages, fills the pools and makes the threads' scratch space.
TEST_P(OutOfMemory, InAModelsFirstRequest) {
  const Questions questions("smolvlm", 1);
  sweep(151, [&](long allocation) {
    Model model = load_tiny("smolvlm", {.threads = 2});
    const auto request = [&] { return answers_to(model, questions.prompt()); };
    EXPECT_EQ(try_with(allocation, GetParam(), request).value_or(questions.usual()), questions.usual());
    expect_no_page_lost(model);
    EXPECT_EQ(request(), questions.usual());
  });
}

/// The failing thread also runs the other's passes and finds its pages.
TEST_P(OutOfMemory, CostsAnotherStreamNothing) {
  constexpr int kTokens = 40;
  Questions questions("smolvlm", 2);
  ModelOptions options = with_small_caches("smolvlm", 1);
  options.context = 256;
  options.kv_tokens = 2 * options.context;
  Model model = load_tiny("smolvlm", options);
  const Prompt other = ask({"Tell a story."});
  const Answers usual_story = answers_to(model, other, 1, kTokens);
  std::jthread stream([&](const std::stop_token& stop) {
    const Spared spared;
    while (!stop.stop_requested() && !HasFailure())
      EXPECT_NO_THROW(EXPECT_EQ(answers_to(model, other, 1, kTokens), usual_story));
  });
  const auto request = [&] { return answers_to(model, questions.prompt(), 2); };
  sweep(61, [&](long allocation) {
    questions.next();
    EXPECT_EQ(try_with(allocation, GetParam(), request).value_or(questions.usual()), questions.usual());
    EXPECT_EQ(request(), questions.usual());
  });
  stream = {};
  expect_no_page_lost(model);
  EXPECT_GT(model.stats().sequences_in_passes, model.stats().passes);
}

TEST_P(OutOfMemory, WhileThreadsStart) {
  sweep(1, [&](long allocation) {
    const auto start = [] {
      const ThreadPool pool(4);
      return Answers();
    };
    const bool has_started = try_with(allocation, GetParam(), start).has_value();
    EXPECT_NE(has_started, FailingHeap::has_struck());
  });
}

INSTANTIATE_TEST_SUITE_P(Engine, OutOfMemory, testing::Values(Shortage::once, Shortage::lasting),
                         [](const auto& shortage) { return shortage.index == 0 ? "once" : "lasting"; });

}  // namespace
}  // namespace fovea::test
