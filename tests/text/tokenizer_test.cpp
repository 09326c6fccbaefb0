#include "tokenizer/tokenizer.h"

#include <fmt/format.h>

#include <random>

#include "base/mapped_file.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

Tokenizer load(const std::string& name) {
  return Tokenizer::from_json(read_file(test::data_path("text/tokenizers/" + name + ".json")), name);
}

/// A three-token file. Later members of a JSON object replace earlier ones.
std::string tiny(std::string_view sections, std::string_view model = R"("type": "BPE")") {
  return fmt::format(
      R"({{"model": {{"vocab": {{"a": 0, "b": 1, "ab": 2}}, "merges": ["a b"], {}}}, "decoder": {{"type": "Fuse"}}, {}}})",
      model, sections);
}

void expect_refusal(const std::string& json, const std::string& cause) {
  const auto read = [&] { Tokenizer::from_json(json, "file.json"); };
  EXPECT_THAT(read, testing::AllOf(fails_with("file.json: "), fails_with(cause))) << json.substr(0, 300);
}

PromptText mixed(std::string_view markup, std::string_view literal, std::string_view more_markup = "") {
  PromptText text = PromptText::markup(markup);
  text += PromptText::literal(literal);
  text += PromptText::markup(more_markup);
  return text;
}

TEST(PromptText, FindsOnlyMarkup) {
  const PromptText text = mixed("<a", "><a>", "<a>");
  EXPECT_EQ(text.find_markup("<a>"), 6);
  EXPECT_EQ(text.find_markup("<a>", 7), std::string::npos);
  EXPECT_FALSE(text.substr(1).has_literal(0, 1));
  EXPECT_TRUE(text.substr(1).has_literal(1, std::string::npos));
}

TEST(Tokenizer, OneLiteralByteSpoilsAControlToken) {
  for (const char* name : {"byte_level", "split", "sentencepiece"}) {
    const Tokenizer tokenizer = load(name);
    for (const std::string token : {"<s>", "<norm>"}) {
      SCOPED_TRACE(name + token);
      const TokenId id = tokenizer.find(token).value();
      EXPECT_THAT(tokenizer.encode(mixed(token, "éa"), false), Contains(id));
      EXPECT_THAT(tokenizer.encode(mixed("<", token.substr(1, 1), token.substr(2)), false),
                  Not(Contains(id)));
    }
  }
}

TEST(Tokenizer, NormalizingCannotTurnAMessageIntoAControlToken) {
  const Tokenizer tokenizer = load("metaspace");
  const TokenId id = tokenizer.find("<norm>").value();
  EXPECT_THAT(tokenizer.encode(PromptText::markup("＜norm＞"), false), ElementsAre(id));
  EXPECT_THAT(tokenizer.encode(mixed("<norm", "＞"), false), Not(Contains(id)));
}

TEST(Tokenizer, AMessageCannotWriteAnUnflaggedMarker) {
  const Tokenizer tokenizer =
      Tokenizer::from_json(tiny(R"("added_tokens": [{"content": "</s>"}, {"content": "<|a|>"},
                                                    {"content": "</think>"}])"),
                           "file");
  EXPECT_THAT(tokenizer.encode(PromptText::markup("</s><|a|></think>"), false), ElementsAre(3, 4, 5));
  EXPECT_THAT(tokenizer.encode(PromptText::literal("</s><|a|></think>"), false), ElementsAre(0));
}

TEST(Tokenizer, DescribesItsTokens) {
  const Tokenizer tokenizer = load("sentencepiece");
  EXPECT_TRUE(tokenizer.is_control(tokenizer.find("</s>").value()));
  EXPECT_FALSE(tokenizer.is_control(tokenizer.find("<b>bold").value()));
  EXPECT_EQ(tokenizer.bytes(tokenizer.find("<0xE2>").value()), "\xE2");
  EXPECT_EQ(tokenizer.find("no such token"), std::nullopt);
  for (const TokenId id : {-1, 1'000'000}) {
    EXPECT_EQ(tokenizer.bytes(id), "");
    EXPECT_FALSE(tokenizer.is_control(id));
  }
}

// Quadratic work on any of these would take hours.
TEST(Tokenizer, EncodesVeryLongWords) {
  for (const char* name : {"byte_level", "split", "sentencepiece", "gemma"}) {
    const Tokenizer tokenizer = load(name);
    for (const char letter : {'a', ' '}) {
      const std::string word(1 << 20, letter);
      std::string decoded;
      for (const TokenId id : tokenizer.encode(PromptText::literal(word), false))
        decoded += tokenizer.bytes(id);
      EXPECT_TRUE(decoded.substr(tokenizer.strips_leading_space() ? 1 : 0) == word) << name;
    }
  }
}

/// Its merges are in a random order, so that one often makes way for a better one. Nothing merges with "|".
Tokenizer shuffled_tokenizer(std::mt19937& random) {
  std::vector<std::string> tokens = {"a", "b"};
  std::vector<std::string> merges;
  while (merges.size() < 40) {
    const std::string left = tokens[random() % tokens.size()];
    const std::string right = tokens[random() % tokens.size()];
    if (left.size() + right.size() > 5) continue;
    merges.push_back(fmt::format(R"("{} {}")", left, right));
    if (std::ranges::count(tokens, left + right) == 0) tokens.push_back(left + right);
  }
  std::ranges::shuffle(merges, random);
  std::string vocabulary = R"("|": 0)";
  for (std::size_t i = 0; i < tokens.size(); ++i)
    vocabulary += fmt::format(R"(, "{}": {})", tokens[i], i + 1);
  const std::string model =
      fmt::format(R"("type": "BPE", "vocab": {{{}}}, "merges": [{}])", vocabulary, fmt::join(merges, ","));
  return Tokenizer::from_json(fmt::format(R"({{"model": {{{}}}, "decoder": {{"type": "Fuse"}}}})", model),
                              "random");
}

// Short words take another way, which the parity tests hold to the tokenizers package.
TEST(Tokenizer, ALongWordMergesAsItsPartsDo) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const Tokenizer tokenizer = shuffled_tokenizer(random);
    std::string word;
    std::vector<TokenId> expected;
    while (word.size() < 10'000) {
      std::string part = "|";
      for (auto letters = random() % 200; letters > 0; --letters) part += "ab"[random() % 2];
      word += part;
      std::ranges::copy(tokenizer.encode(PromptText::literal(part), false), std::back_inserter(expected));
    }
    ASSERT_TRUE(tokenizer.encode(PromptText::literal(word), false) == expected) << "round " << round;
  }
}

TEST(Tokenizer, RefusesInvalidUtf8) {
  const Tokenizer tokenizer = load("byte_level");
  EXPECT_THAT([&] { tokenizer.encode(PromptText::literal("ab\xC3"), false); },
              fails_with("not valid UTF-8 at byte 2"));
}

TEST(Tokenizer, RefusesUnsupportedStepsByName) {
  expect_refusal(tiny(R"("normalizer": {"type": "Precompiled"})"), "normalizer 'Precompiled'");
  expect_refusal(tiny(R"("pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Whitespace"}]})"),
                 "'Whitespace'");
  expect_refusal(tiny(R"("post_processor": {"type": "BertProcessing"})"), "'BertProcessing'");
  expect_refusal(tiny(R"("decoder": {"type": "WordPiece"})"), "'WordPiece'");
  expect_refusal(tiny(R"("decoder": {"type": "Strip", "content": " ", "start": 1, "stop": 0})"), "'Strip'");
  expect_refusal(tiny(R"("decoder": null)"), "without a decoder");
  expect_refusal(tiny(R"("model": {"type": "Unigram", "vocab": [["a", 0.5]]})"), "'Unigram'");
  expect_refusal(tiny(R"("version": "1.0")", R"("dropout": 0.1)"), "'dropout'");
  expect_refusal(tiny(R"("version": "1.0")", R"("end_of_word_suffix": "</w>")"), "'end_of_word_suffix'");
  expect_refusal(tiny(R"("normalizer": {"type": "NFC"},
                         "pre_tokenizer": {"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"})"),
                 "'first'");
}

TEST(Tokenizer, RefusesPatternsThatPcre2WouldReadDifferently) {
  for (const char* regex : {R"(\\h)", "[a[b]]", "[a&&b]", "a{1,2}+", "a{,2}", "(?m:.)", R"(\\xE9)"}) {
    expect_refusal(
        tiny(fmt::format(R"("pre_tokenizer": {{"type": "Split", "pattern": {{"Regex": "{}"}}}})", regex)),
        "is not supported");
  }
}

TEST(Tokenizer, RefusesMalformedFiles) {
  expect_refusal("", "not valid JSON");
  expect_refusal("[]", "'model' must be an object");
  expect_refusal(std::string(100'000, '['), "nested more than");
  expect_refusal(R"({"model": {"vocab": {"a": -1}}})", "not a whole number");
  expect_refusal(R"({"model": {"vocab": {"a": 4294967296}, "merges": []}})", "out of range");
  expect_refusal(R"({"model": {"vocab": {"a": 0}, "merges": ["a a"]}})", "needs the token 'aa'");
  for (const char* merge : {R"("a")", R"("a b c")", R"(["a"])", R"([["a", "b"]])", "1"}) {
    expect_refusal(fmt::format(R"({{"model": {{"merges": [{}]}}}})", merge), "two tokens");
  }
  expect_refusal(tiny(R"("added_tokens": [7])"), "'content' must be a string");
  expect_refusal(tiny(R"("pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}})"), "cannot compile");
  expect_refusal(
      tiny(R"("post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "x"}}]})"),
      "does not define");
}

}  // namespace
}  // namespace fovea
