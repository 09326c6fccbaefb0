#include <algorithm>
#include <future>

#include "engine/prompt/planner.h"
#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using Ids = std::vector<TokenId>;

Prompt raw(std::vector<Part> parts) {
  return {.messages = {{"user", std::move(parts)}}, .raw = true};
}

/// The text as a raw prompt, with the images at the markers.
Prompt at_markers(const std::string& text, const std::vector<Image>& images) {
  std::vector<Part> parts;
  std::size_t from = 0;
  for (const Image& image : images) {
    const std::size_t at = text.find('@', from);
    parts.insert(parts.end(), {text.substr(from, at - from), image});
    from = at + 1;
  }
  parts.emplace_back(text.substr(from));
  return raw(std::move(parts));
}

class EveryFamily : public testing::TestWithParam<std::string> {
 protected:
  Prompt tool_round() const {
    return {.messages = {{"system", {images_[0]}},
                         {"user", {"One", "two", images_[1]}},
                         {.role = "assistant",
                          .parts = {images_[2]},
                          .tool_calls = {{"7", "zoom", R"({"by":2})"}}},
                         {.role = "tool", .parts = {images_[3], "Closer"}, .tool_call_id = "7"}},
            .tools = R"([{"type": "function", "function": {"name": "zoom", "description": "Enlarges"}}])"};
  }

  int image_tokens(const Model& model, const Image& image, const ImageBudget& shared = {}) const {
    Prompt prompt = raw({image});
    prompt.image_budget = shared;
    return model.cost(prompt).tokens;
  }

  Model model_ = load_tiny(GetParam());
  std::vector<Image> images_{picture(1), picture(2, {70, 200}), picture(3), picture(4, {300, 80})};
};

TEST_P(EveryFamily, ShowsToolsCallsResultsAndImagesOfEveryRoleUnderAnyTemplate) {
  for (const char* chosen : {"", "chatml", "gemma", "smolvlm"}) {
    SCOPED_TRACE(chosen);
    const Model model = load_tiny(GetParam(), {.chat_template = chosen});
    const std::string text = model.prompt_text(tool_round(), "@");
    for (const char* piece :
         {"Enlarges", "One", "two", R"({"name": "zoom", "arguments": {"by": 2}})", "Closer"})
      EXPECT_THAT(text, HasSubstr(piece));
    ASSERT_EQ(std::ranges::count(text, '@'), 4);
    EXPECT_EQ(model.prompt_tokens(at_markers(text, images_)), model.prompt_tokens(tool_round()));
  }
}

TEST_P(EveryFamily, ControlTokensInToolsStayText) {
  const std::string end = GetParam() == "falcon" ? "<|end_of_query|>" : model_.info().end_token;
  ASSERT_FALSE(end.empty());
  const auto count_ends = [&](const std::string& word) {
    const std::string object = "{\"" + word + "\": \"" + word + "\"}";
    const Prompt prompt{.messages = {{"user", {"Hi"}},
                                     {.role = "assistant", .tool_calls = {{word, word, object}}},
                                     {.role = "tool", .parts = {word}, .tool_call_id = word}},
                        .tools = "[" + object + "]"};
    return std::ranges::count(model_.prompt_tokens(prompt), model_.tokenize(end, true).at(0));
  };
  EXPECT_EQ(count_ends(end), count_ends("word"));
}

TEST_P(EveryFamily, EndsAsAsked) {
  Prompt prompt{.messages = {{"user", {"Hi"}}, {"assistant", {"It is"}}}, .ending = Ending::open_message};
  const std::string open = model_.prompt_text(prompt, "@");
  EXPECT_THAT(open, EndsWith("It is"));
  prompt.ending = Ending::closed_message;
  EXPECT_THAT(model_.prompt_text(prompt, "@"), testing::StartsWith(open + "<"));
}

TEST_P(EveryFamily, ARequestNeverRaisesAnImageAboveWhatMemoryIsSizedFor) {
  const Image small = picture(1, {100, 100});
  const Image large = picture(1, {3000, 3000});
  const int usual = image_tokens(model_, large);
  EXPECT_EQ(image_tokens(model_, large, {.max_tokens = 100'000}), usual);
  EXPECT_EQ(image_tokens(model_, large, {.min_tokens = 100'000}), usual);
  EXPECT_LE(image_tokens(model_, small.with_budget({100'000, 100'000})), usual);

  const Model limited = load_tiny(GetParam(), {.image_limits = {.max_tokens = 600}});
  EXPECT_LE(image_tokens(limited, small, {.min_tokens = 100'000}), image_tokens(limited, large));
}

TEST_P(EveryFamily, LowDetailTakesAQuarterOrTheFewest) {
  const Preprocessor preprocessor = Preprocessor::load(FOVEA_TINY_MODELS "/" + GetParam());
  const Size size{1600, 1600};
  const int low = preprocessor.cost(size, {.low_detail = true}).image_tokens;
  if (low > preprocessor.cost(size).image_tokens / 4) {
    EXPECT_THAT([&] { preprocessor.cost(size, {.max_tokens = low - 1}); }, fails_with("needs at least"));
  }
  const Image image = picture(1, size);
  const int expected = image_tokens(model_, image, {.max_tokens = low});
  EXPECT_LT(expected, image_tokens(model_, image));
  EXPECT_EQ(image_tokens(model_, image, {.low_detail = true}), expected);
  EXPECT_EQ(image_tokens(model_, image.with_budget({.low_detail = true})), expected);
}

INSTANTIATE_TEST_SUITE_P(, EveryFamily, testing::Values("smolvlm", "docling", "phi3v", "phi4mm", "falcon"),
                         [](const auto& kind) { return kind.param; });

TEST(Budgets, AnImagesOwnLiesWithinItsPrompts) {
  const Model model = load_tiny("falcon");
  const auto patches = [&](const ImageBudget& own, const ImageBudget& shared) {
    Prompt prompt = raw({picture(1, {640, 640}).with_budget(own)});
    prompt.image_budget = shared;
    return std::ranges::count(model.prompt_tokens(prompt), model.tokenize("<|image|>", true).at(0));
  };
  EXPECT_EQ(patches({.max_tokens = 100}, {.max_tokens = 400}), 100);
  EXPECT_EQ(patches({.max_tokens = 900}, {.max_tokens = 400}), 400);
  EXPECT_EQ(patches({.min_tokens = 2500}, {}), 2500);
  EXPECT_EQ(patches({.min_tokens = 2500}, {.max_tokens = 400}), 400);
  EXPECT_EQ(patches({.low_detail = true}, {.max_tokens = 400}), 100);
  EXPECT_THAT([&] { patches({}, {500, 400}); }, fails_with("image: the budget's minimum of 500"));
  EXPECT_THAT([&] { patches({.max_tokens = 0}, {}); }, fails_with("but the budget is 0"));
}

TEST(Budgets, LowDetailStopsBeforeAPictureIsTooThin) {
  EXPECT_EQ(
      Preprocessor::load(FOVEA_TINY_MODELS "/falcon").cost({1536, 24}, {.low_detail = true}).image_tokens,
      64);
}

TEST(TokenIds, GetAStartTokenOnlyAfterText) {
  const Model model = load_tiny("phi3v");
  Ids expected = model.tokenize("a", true, true);
  ASSERT_EQ(model.detokenize(Ids{expected.front()}), model.info().start_token);
  expected.insert(expected.end(), {70, 71});
  EXPECT_EQ(model.prompt_tokens(raw({"a", Ids{70, 71}})), expected);

  expected = model.tokenize("a", true);
  expected.insert(expected.begin(), 70);
  EXPECT_EQ(model.prompt_tokens(raw({Ids{70}, "a"})), expected);
}

TEST(TokenIds, AreChecked) {
  const Model model = load_tiny("smolvlm");
  for (const TokenId id : {-1, model.info().vocabulary_size}) {
    EXPECT_THAT([&] { model.prompt_tokens(raw({Ids{id}})); }, fails_with("outside the vocabulary"));
    EXPECT_THAT([&] { model.detokenize(Ids{id}); }, fails_with("outside the vocabulary"));
  }
  EXPECT_THAT([&] { model.prompt_tokens(raw({Ids{}})); }, fails_with("the prompt is empty"));
  EXPECT_THAT([&] { model.prompt_tokens(ask({Ids{70}})); }, fails_with("only in a raw prompt"));
  EXPECT_THAT([&] { model.prompt_tokens(raw({Ids{70}, picture(1)})); }, fails_with("without images"));
}

TEST(Detokenize, UndoesTokenizeAndGivesValidUtf8) {
  for (const char* kind : {"smolvlm", "phi3v"}) {
    const Model model = load_tiny(kind);
    Ids ids = model.tokenize(" a 日");
    EXPECT_EQ(model.detokenize(ids), " a 日");
    ids.pop_back();
    EXPECT_EQ(model.detokenize(ids), " a \uFFFD");
  }
}

TEST(Prompts, ATemplateMayNeedItsVariables) {
  const char* source = "{{ style.name }}{% for m in messages %}{{ m.content[0].text }}{% endfor %}";
  const Model model = load_tiny("smolvlm", {.chat_template = source});
  EXPECT_EQ(model.info().chat_template, source);
  Prompt prompt = ask({"Hi"});
  EXPECT_THAT([&] { model.prompt_tokens(prompt); }, fails_with("'style' is undefined"));
  prompt.template_variables = R"({"style": {"name": "Terse: "}})";
  EXPECT_EQ(model.prompt_text(prompt, "@"), "Terse: Hi");
}

TEST(Prompts, WhatCannotBeWrittenIsRefused) {
  const Model model = load_tiny("phi4mm");
  EXPECT_THAT(
      [&] {
        model.prompt_tokens({{{.role = "user", .tool_calls = {{"1", "f"}}}}});
      },
      fails_with("only an assistant"));
  Prompt prompt = raw({"Hi"});
  prompt.tools = "[{}]";
  EXPECT_THAT([&] { model.prompt_tokens(prompt); }, fails_with("a raw prompt cannot have tools"));
  std::string tags;
  for (int i = 0; i < 100; ++i) tags += "<|image_1|>";
  EXPECT_THAT(
      [&] {
        model.prompt_tokens(ask({picture(1), tags}));
      },
      fails_with("repeats its image placeholders"));
}

TEST(Prompts, TooLongOnesReportTheirLength) {
  const LoadedModel model = load_model(FOVEA_TINY_MODELS "/smolvlm", {.context = 16});
  const PlannedPrompt planned = plan_prompt(model, raw({Ids(17, 70)}));
  EXPECT_THAT([&] { require_fit(model, planned); },
              testing::Throws<ContextExceeded>(testing::Field(&ContextExceeded::prompt_tokens, 17)));
}

TEST(Images, CopiesAgreeOnTheDigestFromAnyThread) {
  const Image image = picture(1);
  auto other = std::async(std::launch::async, [copy = image.with_budget({1, 2})] { return copy.digest(); });
  const std::string digest = image.digest();
  EXPECT_EQ(other.get(), digest);
  EXPECT_EQ(picture(1).digest(), digest);
  EXPECT_NE(picture(2).digest(), digest);
}

}  // namespace
}  // namespace fovea::test
