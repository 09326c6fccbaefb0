#include <filesystem>
#include <fstream>
#include <future>
#include <random>

#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

constexpr int kRowsInABlock = 256;

/// Letters in which no stretch repeats, except by chance.
std::string gibberish(int length, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::string text;
  while (std::ssize(text) < length) text += static_cast<char>('A' + random() % 26);
  return text;
}

/// Every so often, a letter is another.
std::string misprinted(std::string text) {
  for (std::size_t at = 20; at < text.size(); at += 23) text[at] = '#';
  return text;
}

Prompt verbatim(const std::string& text) {
  return {.messages = {{"user", {text}}}, .raw = true};
}

using Choices = std::vector<std::pair<TokenId, float>>;

Choices choices_in(const Completion& completion) {
  Choices choices;
  for (const GeneratedToken& token : completion.tokens) choices.emplace_back(token.id, token.logprob);
  return choices;
}

/// Makes the answer `text`. Its log-probabilities still depend on every earlier row.
GenerationOptions reciting(const Model& model, const std::string& text, std::string prediction) {
  const std::vector<TokenId> tokens = model.tokenize(text, true);
  return {.max_tokens = static_cast<int>(tokens.size()),
          .logprobs = 0,
          .choose_token = [tokens, next = 0](auto) mutable { return tokens.at(next++); },
          .prediction = std::move(prediction)};
}

/// Draws one token nine times in ten and otherwise another, so that drafts both hit and miss.
GenerationOptions stammering(int tokens) {
  return {.sampling = {.temperature = 10,
                       .top_p = 1,
                       .min_p = 0,
                       .frequency_penalty = 0.2F,
                       .repeat_last_n = 16,
                       .seed = 3,
                       .logit_bias = {{70, 1022}, {71, 1000}}},
          .max_tokens = tokens,
          .logprobs = 0};
}

GenerationOptions unspeculative(GenerationOptions options) {
  options.speculate = false;
  options.use_cache = false;
  return options;
}

/// Returns the answer with speculation. Each run has its own copy of the options' callbacks.
Completion expect_no_change(Model& model, const Prompt& prompt, const GenerationOptions& options) {
  const Completion plain = model.generate(prompt, unspeculative(options));
  Completion fast = model.generate(prompt, GenerationOptions(options));
  EXPECT_EQ(choices_in(fast), choices_in(plain));
  EXPECT_EQ(fast.text, plain.text);
  EXPECT_EQ(fast.finish_reason, plain.finish_reason);
  EXPECT_EQ(plain.drafts.drafted, 0);
  EXPECT_EQ(plain.passes + 1, plain.tokens.size());
  EXPECT_EQ(fast.passes + fast.drafts.accepted, plain.passes);
  EXPECT_GT(fast.drafts.accepted, 0);
  return fast;
}

void expect_hits_and_misses_to_change_no_bit(Model model) {
  const Prompt prompt = ask({picture(1, {40, 30}), "What is it?"});
  const std::string text = gibberish(kRowsInABlock + 20);
  for (const GenerationOptions& options : {reciting(model, text, misprinted(text)), stammering(80)}) {
    const DraftCount drafts = expect_no_change(model, prompt, options).drafts;
    EXPECT_GT(drafts.drafted, drafts.accepted);
  }
}

class SpeculatingFamily : public testing::TestWithParam<std::string> {};

TEST_P(SpeculatingFamily, HitsAndMissesChangeNoBit) {
  expect_hits_and_misses_to_change_no_bit(load_tiny(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(, SpeculatingFamily, every_kind(), kind_as_name);

class Speculation : public testing::Test {
 protected:
  Model model_ = load_tiny("smolvlm");
  Prompt hello_ = ask({"Hello"});
  std::string text_ = gibberish(200);
};

TEST_F(Speculation, HitsAndMissesChangeNoBitInEightBits) {
  for (const char* kind : {"smolvlm", "phi4mm", "gemma3"}) {
    SCOPED_TRACE(kind);
    expect_hits_and_misses_to_change_no_bit(load_tiny(kind, in_eight_bits()));
  }
}

TEST_F(Speculation, StreamsAndTheirDraftsKeepToABudgetOfRows) {
  const auto most_rows_in_a_pass = [&](int streams, int batch_rows) {
    Model model = load_tiny("smolvlm", {.batch_rows = batch_rows});
    // All answers repeat one token, so they draft alike and as far as they may.
    GenerationOptions options{.sampling = {.logit_bias = {{70, 1000}}}, .max_tokens = 80};
    int drafted = 0;
    int longest = 0;
    options.cuts_answer = [&](int choice, const Completion& so_far) {
      if (choice > 0) return false;
      longest = std::max(longest, so_far.drafts.drafted - drafted);
      drafted = so_far.drafts.drafted;
      return false;
    };
    model.generate_choices(hello_, streams, options);
    return streams * (1 + longest);
  };
  EXPECT_EQ(most_rows_in_a_pass(32, 512), 128);
  EXPECT_EQ(most_rows_in_a_pass(3, 14), 12);
  EXPECT_EQ(most_rows_in_a_pass(3, 2), 3);
}

TEST_F(Speculation, ARightPredictionSavesMostPassesAndWastesNoRow) {
  const Completion answer = model_.generate(hello_, reciting(model_, text_, text_ + text_));
  EXPECT_LT(answer.passes, answer.tokens.size() / 8);
  EXPECT_EQ(answer.drafts.accepted, answer.drafts.drafted);
  EXPECT_EQ(answer.prediction_drafts.accepted, answer.drafts.accepted);
  const ModelStats stats = model_.stats();
  EXPECT_EQ(stats.passes, 1 + answer.passes);
  EXPECT_EQ(stats.drafted_tokens, answer.drafts.drafted);
  EXPECT_EQ(stats.accepted_tokens, answer.drafts.accepted);
}

TEST_F(Speculation, ThePromptAndTheAnswerAreSourcesToo) {
  const Completion quote = expect_no_change(model_, ask({picture(1), text_}), reciting(model_, text_, ""));
  EXPECT_LT(quote.passes, quote.tokens.size() / 6);
  EXPECT_EQ(quote.prediction_drafts.drafted, 0);
  const Completion echo = expect_no_change(model_, hello_, reciting(model_, text_ + text_, ""));
  EXPECT_LT(echo.passes, 0.6 * echo.tokens.size());
}

TEST_F(Speculation, GuessesThatNeverMatchWasteUnderATwentiethOfTheRows) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    // Every letter and every pair is in the prediction, so each lookup finds something.
    const Completion answer =
        model_.generate(hello_, reciting(model_, gibberish(100, seed), gibberish(5000, 100 + seed)));
    const int rows = answer.passes + answer.drafts.drafted;
    EXPECT_LT(answer.drafts.drafted - answer.drafts.accepted, 0.05 * rows);
  }
}

TEST_F(Speculation, AnAnswerEndsInTheMiddleOfADraft) {
  GenerationOptions stopping = reciting(model_, text_, text_);
  stopping.stop_strings = {text_.substr(60, 5)};
  EXPECT_EQ(expect_no_change(model_, hello_, stopping).text, text_.substr(0, 60));

  GenerationOptions cutting = reciting(model_, text_, text_);
  cutting.cuts_answer = [](int, const Completion& so_far) { return so_far.tokens.size() == 50; };
  const Completion cut = expect_no_change(model_, hello_, cutting);
  EXPECT_EQ(cut.tokens.size(), 50);
  EXPECT_GT(cut.drafts.drafted, cut.drafts.accepted);
}

TEST_F(Speculation, ThePrefixCacheGetsTheAcceptedRowsAndNoOthers) {
  // The last pass has drafts that run on past the answer's end.
  GenerationOptions options = reciting(model_, text_, text_);
  options.cuts_answer = [](int, const Completion& so_far) { return so_far.tokens.size() == 50; };
  const Completion first = model_.generate(verbatim("?"), options);
  ASSERT_GT(first.drafts.drafted, first.drafts.accepted);
  const Trace next = trace(model_, verbatim("?" + text_));
  EXPECT_EQ(next.completion.cached_tokens, first.prompt_tokens + 49);
  EXPECT_EQ(next.logits, trace(model_, verbatim("?" + text_), 4, false).logits);
}

TEST_F(Speculation, DraftsStopAtTheEndOfTheContext) {
  Prompt chat = ask({gibberish(80, 2)});
  chat.messages.insert(chat.messages.end(), {{"assistant", {"Yes."}}, {"user", {"Again."}}});
  Model model = load_tiny("smolvlm", {.context = model_.cost(chat).tokens + 45});
  GenerationOptions options = reciting(model, text_.substr(0, 100), text_);
  EXPECT_EQ(expect_no_change(model, chat, options).finish_reason, FinishReason::context_full);
  options.context_shift = true;
  EXPECT_EQ(expect_no_change(model, chat, options).dropped_messages, 2);
}

TEST_F(Speculation, DraftsStopAtTheLongRopeLimit) {
  // A limit inside a block, since drafts stop at a block's end anyway.
  const TemporaryFolder folder;
  std::filesystem::copy(FOVEA_TINY_MODELS "/phi3v", folder.path());
  std::string config;
  std::getline(std::ifstream(folder.path() / "config.json"), config, '\0');
  const std::string key = R"("original_max_position_embeddings": )";
  folder.write("config.json", config.replace(config.find(key) + key.size(), 4, "100"));
  Model model = Model::load(folder.path());
  ASSERT_TRUE(model.variant(false, 101).long_rope);
  ASSERT_LT(model.cost(hello_).tokens, 50);
  expect_no_change(model, hello_, reciting(model, text_, text_));
}

TEST_F(Speculation, WindowsMoveOnUnderDrafts) {
  Model model = load_tiny("gemma3");
  const std::string text = gibberish(4 * kRowsInABlock);
  expect_no_change(model, hello_, reciting(model, text, misprinted(text)));
}

TEST_F(Speculation, DraftsNeverTakeABlock) {
  // The answer ends with the token that its block's last row gives, so any further draft goes unused.
  GenerationOptions options = reciting(model_, gibberish(400), gibberish(400));
  options.cuts_answer = [](int, const Completion& so_far) {
    return so_far.prompt_tokens + so_far.tokens.size() > kRowsInABlock;
  };
  for (const Prompt& prompt : {hello_, ask({"Hello!"})}) {  // a draft may end there by chance
    const DraftCount drafts = expect_no_change(model_, prompt, options).drafts;
    EXPECT_EQ(drafts.drafted, drafts.accepted);
  }
}

TEST_F(Speculation, StreamsShareTheirPassesAndSurvivePreemption) {
  const GenerationOptions options = stammering(kRowsInABlock + 40);
  const std::vector<Completion> plain = model_.generate_choices(hello_, 3, unspeculative(options));
  const auto expect_plain = [&](const std::vector<Completion>& answers) {
    for (int i = 0; i < 3; ++i) EXPECT_EQ(choices_in(answers[i]), choices_in(plain[i]));
  };

  // A batch size of one leaves no room for prompts beside streams.
  Model narrow = load_tiny("smolvlm", {.batch_rows = 1});
  const std::vector<Completion> answers = narrow.generate_choices(hello_, 3, options);
  expect_plain(answers);
  EXPECT_EQ(narrow.stats().passes,
            answers[0].prompt_tokens + std::ranges::max(answers, {}, &Completion::passes).passes);

  for (const std::size_t cache_bytes : {0, 1 << 24}) {
    Model tight = load_tiny("smolvlm", {.kv_tokens = 3 * kRowsInABlock, .prefix_cache_bytes = cache_bytes});
    const auto answer = [&] { return tight.generate_choices(hello_, 3, options); };
    auto other = std::async(std::launch::async, answer);
    expect_plain(answer());
    expect_plain(other.get());
    EXPECT_GT(tight.stats().preemptions, 0);
    EXPECT_GT(tight.stats().accepted_tokens, 0);
  }
}

TEST_F(Speculation, AnAnswerIsPreemptedBetweenTwoOfItsDrafts) {
  Model model = load_tiny("smolvlm", {.kv_tokens = 2 * kRowsInABlock, .prefix_cache_bytes = 0});
  const Choices expected = choices_in(model.generate(hello_, unspeculative(reciting(model, text_, ""))));
  std::promise<void> has_paused;
  std::promise<void> may_go_on;
  GenerationOptions younger = reciting(model, text_, text_);
  younger.on_delta = [&](const Delta& delta) {
    if (delta.so_far.tokens.size() != 50) return;
    EXPECT_GT(delta.so_far.drafts.drafted, delta.so_far.drafts.accepted);
    has_paused.set_value();
    may_go_on.get_future().wait();
  };
  std::future<Completion> answer;
  GenerationOptions older = unspeculative(stammering(kRowsInABlock));
  older.on_delta = [&](const Delta&) {
    if (answer.valid()) return;
    answer = std::async(std::launch::async, [&] { return model.generate(hello_, younger); });
    has_paused.get_future().wait();
  };
  model.generate(verbatim("Other rows"), older);
  may_go_on.set_value();
  EXPECT_EQ(choices_in(answer.get()), expected);
  EXPECT_EQ(model.stats().preemptions, 1);
}

TEST_F(Speculation, APredictionMayHoldAnyTextButNotAnyBytes) {
  const std::string marked = text_.substr(0, 40) + "<image><end_of_utterance>" + text_.substr(40);
  expect_no_change(model_, hello_, reciting(model_, text_, marked));
  EXPECT_THAT([&] { model_.generate(hello_, {.prediction = "\xff"}); }, fails_with("the prediction"));
}

}  // namespace
}  // namespace fovea::test
