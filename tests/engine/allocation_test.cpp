// A program of its own, since it replaces operator new.

#include <cstdlib>
#include <list>
#include <new>

#include "base/numbers.h"
#include "engine/engine.h"
#include "engine/step.h"
#include "engine/tiny.h"

namespace {

// A job's own thread runs its first task, so it sees what tasks allocate too.
thread_local long allocations = 0;

}  // namespace

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
constexpr bool kCountsAllocations = true;

// The library's operator delete calls free, and its other forms of operator new call these.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++allocations;
  const auto multiple = static_cast<std::size_t>(alignment);
  if (void* block = std::aligned_alloc(multiple, fovea::round_up(bytes + 1, multiple))) return block;
  throw std::bad_alloc();
}

void* operator new(std::size_t bytes) {
  return operator new (bytes, std::align_val_t{alignof(std::max_align_t)});
}
#else
constexpr bool kCountsAllocations = false;
#endif

namespace fovea::test {
namespace {

/// Sequences of both variants that are in their second page.
class Streams {
 public:
  Streams(Engine& engine, int count) : engine_(engine) {
    for (int i = 0; i < count; ++i) sequences_.emplace_back(engine.scheduler.pages(), Variant{i % 2 == 0});
    allocations_of_step(kPageRows + 1, 1);
  }

  long allocations_of_step(int rows, int outputs) {
    const long before = allocations;
    Step step(engine_.model, engine_.cache);
    for (KvSequence& sequence : sequences_) {
      step.begin(sequence);
      for (int i = 0; i < rows; ++i) {
        const int slot = sequence.length();
        step.add_token(70 + slot % 9, {{static_cast<float>(slot)}, {0, slot}});
        if (i >= rows - outputs) step.want_output(-1);
      }
    }
    EXPECT_EQ(step.run(Output::logits, {}).back().count(), outputs);
    return allocations - before;
  }

 private:
  Engine& engine_;
  std::list<KvSequence> sequences_;
};

void expect_warm_steps_not_to_allocate(const std::string& kind, ModelOptions options) {
  if (!kCountsAllocations) GTEST_SKIP() << "the sanitizer has its own operator new";
  options.threads = 2;
  const long before = allocations;
  Engine engine(FOVEA_TINY_MODELS "/" + kind, options);
  ASSERT_GT(allocations, before) << "nothing is counted";
  for (const auto& [sequences, rows] : {std::pair(1, 1), {3, 1}, {2, 5}}) {
    Streams streams(engine, sequences);
    streams.allocations_of_step(rows, rows);
    for (int i = 0; i < 4; ++i)
      EXPECT_EQ(streams.allocations_of_step(rows, rows), 0)
          << sequences << " sequences of " << rows << " rows";
  }
}

class WarmSteps : public testing::TestWithParam<std::string> {};

TEST_P(WarmSteps, DoNotAllocate) {
  expect_warm_steps_not_to_allocate(GetParam(), {});
}

INSTANTIATE_TEST_SUITE_P(Tiny, WarmSteps, every_kind(), kind_as_name);

TEST(WarmStepsInEightBits, DoNotAllocate) {
  expect_warm_steps_not_to_allocate("phi4mm", {.quantize = "q8_0"});
  expect_warm_steps_not_to_allocate("phi4mm", in_eight_bits());
}

TEST(WarmAnswers, AllocateOnlyAsTheirListsGrow) {
  if (!kCountsAllocations) GTEST_SKIP() << "the sanitizer has its own operator new";
  Model model = load_tiny("smolvlm", {.threads = 2});
  const Prompt prompt = ask({picture(1, {40, 30}), "What is it?"});
  const auto allocations_of = [&](int tokens) {
    const long before = allocations;
    const Completion answer =
        model.generate(prompt, {.max_tokens = tokens, .ignore_stop_tokens = true, .speculate = false});
    EXPECT_EQ(answer.tokens.size(), tokens);
    return allocations - before;
  };
  allocations_of(200);
  EXPECT_LT(allocations_of(200) - allocations_of(100), 20);
}

}  // namespace
}  // namespace fovea::test
