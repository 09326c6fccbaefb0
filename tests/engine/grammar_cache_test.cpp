#include "engine/sampling/grammar_cache.h"

#include <thread>

#include "engine/engine.h"
#include "engine/sampling/reply_plan.h"
#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

constexpr const char* kSchema = R"({"const": 12})";

TEST(GrammarCache, SharesATextWithinItsSaltAndNotation) {
  const auto cache = std::make_shared<GrammarCache>(1 << 20);
  const auto load = [&](const std::string& salt) {
    return cache->defer(Notation::json_schema, kSchema, salt, {}).loaded({});
  };
  const Grammar first = load("a");
  EXPECT_EQ(&load("a").rules(), &first.rules());
  EXPECT_NE(&load("b").rules(), &first.rules());
  EXPECT_THROW(cache->defer(Notation::gbnf, kSchema, "a", {}), Error);
}

TEST(GrammarCache, DropsWhatWasUnusedForLongest) {
  const Grammar large = Grammar::from_gbnf("root ::= \"" + std::string(10'000, 'a') + '"');
  GrammarCache cache(600'000);  // room for two
  std::string compiled;
  for (const char* source : {"a", "b", "a", "c", "a", "b"}) {
    cache.get(source, "", {}, [&] {
      compiled += source;
      return Grammar(large);
    });
  }
  EXPECT_EQ(compiled, "abcb");
}

TEST(GrammarCache, ADeferredGrammarHoldsNoRulesAndStillWorks) {
  const Grammar grammar = std::make_shared<GrammarCache>(0)->defer(Notation::json_schema, kSchema, "", {});
  const Grammar first = grammar.loaded({});
  EXPECT_NE(&grammar.loaded({}).rules(), &first.rules());
  EXPECT_EQ(load_tiny("smolvlm").generate(ask({"Hi"}), {.grammar = grammar}).text, "12");
}

TEST(GrammarCache, OnlyTwoCompileAtOnce) {
  GrammarCache cache(0);
  std::atomic<int> compiling = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      cache.get(std::to_string(i), "", {}, [&] {
        EXPECT_LE(++compiling, 2);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        --compiling;
        return Grammar::any_json_object();
      });
    });
  }
}

TEST(GrammarCache, ToolsAreSharedOnlyBetweenEqualRequests) {
  Engine engine(load_model(FOVEA_TINY_MODELS "/smolvlm", {}), {});
  const auto grammar_of = [&](const std::string& tool, const ToolChoice& choice = {},
                              const std::string& salt = {}) {
    Prompt prompt = ask({"Hi"});
    prompt.tools = "[" + tool + "]";
    const PlannedPrompt planned = plan_prompt(engine.model, prompt);
    const GenerationOptions options{.tool_choice = choice, .cache_salt = salt};
    return *plan_reply(engine.model, *engine.grammars, prompt, planned, options)->grammar;
  };
  const std::string tool = R"({"name": "f", "parameters": {"required": ["a"]}})";
  const Grammar first = grammar_of(tool);
  EXPECT_EQ(&grammar_of(tool).rules(), &first.rules());
  for (const Grammar& other : {grammar_of(tool, {}, "b"), grammar_of(tool, {.must_call = true}),
                               grammar_of(tool, {.may_call_several = false}),
                               grammar_of(R"({"name": "g", "parameters": {"required": ["a"]}})"),
                               grammar_of(R"({"name": "f", "parameters": {"required": ["b"]}})")}) {
    EXPECT_NE(&other.rules(), &first.rules());
  }
  grammar_of(R"({"name": "f", "parameters": {"if": {}}})");
  EXPECT_THAT([&] { grammar_of(R"({"name": "f", "parameters": {"if": {}}, "strict": true})"); },
              fails_with("'if'"));
}

}  // namespace
}  // namespace fovea::test
