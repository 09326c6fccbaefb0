// The vocabularies are small enough to work the expected ids out on paper. parity_test.cpp has the round
// trips.

#include "tokenizer/gguf_vocabulary.h"

#include <fmt/core.h>

#include <cmath>

#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using testing::ElementsAre;
using testing::IsEmpty;

enum Type : std::uint8_t { normal = 1, unknown, control, user_defined, unused, byte };

struct Piece {
  const char* text;
  Type type = normal;
  float score = 0;
};

GgufVocabulary vocabulary_of(const char* model, const char* pre, std::initializer_list<Piece> pieces) {
  GgufVocabulary vocabulary{.model = model, .pre = pre};
  for (const Piece& piece : pieces) {
    vocabulary.tokens.emplace_back(piece.text);
    vocabulary.token_types.push_back(piece.type);
    vocabulary.scores.push_back(piece.score);
  }
  return vocabulary;
}

// clang-format off
GgufVocabulary sentence_piece() {
  return vocabulary_of("llama", "default",
                       {/* 0 */ {"<unk>", unknown}, {"<s>", control}, {"<0xC3>", byte}, {"<0xA9>", byte},
                        /* 4 */ {"▁"}, {"a"}, {"b"}, {"<"}, {"s"}, {">"},
                        /* 10 */ {"ab", normal, -3}, {"ba", normal, -2}, {"▁a", normal, -4}, {"<s", normal, -1},
                        /* 14 */ {"  ", user_defined, -1000}, {"\n\n", user_defined, -1000},
                        /* 16 */ {"<|end|>", control}, {"<unused0>", control}, {"[PAD18]", unknown}});
}

GgufVocabulary byte_level(const char* pre) {
  GgufVocabulary vocabulary =
      vocabulary_of("gpt2", pre,
                    {/* 0 */ {"<s>", control}, {"1"}, {"11"}, {"1111"}, {"a"}, {"A"}, {"aA"}, {"aa"},
                     /* 8 */ {"Ã"}, {"©"}, {"e"}, {"Ì"}, {"ģ"}, {"<a b>", user_defined}, {"[PAD14]", user_defined}});
  vocabulary.merges = {"1 1", "11 11", "a A"};
  vocabulary.bos_token_id = 0;
  return vocabulary;
}
// clang-format on

std::vector<TokenId> encode(const GgufVocabulary& vocabulary, const PromptText& text,
                            bool add_special = false) {
  return tokenizer_from_gguf(vocabulary, "model.gguf").encode(text, add_special);
}

std::vector<TokenId> encode(const GgufVocabulary& vocabulary, const char* message) {
  return encode(vocabulary, PromptText::literal(message));
}

TEST(GgufVocabulary, SentencePieceMergesByScoreAndFallsBackOnBytes) {
  EXPECT_THAT(encode(sentence_piece(), "aba"), ElementsAre(12, 11));
  EXPECT_THAT(encode(sentence_piece(), "ab é??"), ElementsAre(4, 10, 4, 2, 3, 0));
  EXPECT_THAT(encode(sentence_piece(), PromptText::markup("a<|end|>a"), true), ElementsAre(1, 12, 16, 12));
  const Tokenizer tokenizer = tokenizer_from_gguf(sentence_piece(), "model.gguf");
  EXPECT_TRUE(tokenizer.strips_leading_space());
  EXPECT_EQ(tokenizer.bytes(12), " a");
  EXPECT_EQ(tokenizer.bytes(2), "\xC3");
  EXPECT_EQ(tokenizer.bytes(18), "");
}

TEST(GgufVocabulary, MergingNeverSpellsAControlToken) {
  EXPECT_THAT(encode(sentence_piece(), "<s>"), ElementsAre(4, 13, 9));
  GgufVocabulary whole_words = byte_level("llama-bpe");
  whole_words.token_types[6] = control;
  EXPECT_THAT(encode(whole_words, "aA"), ElementsAre(4, 5));
  EXPECT_THAT(encode(whole_words, PromptText::markup("aA")), ElementsAre(6));
}

TEST(GgufVocabulary, GemmasWhiteSpaceAndSpareTokensAreText) {
  GgufVocabulary gemma = sentence_piece();
  gemma.add_space_prefix = false;
  EXPECT_THAT(encode(gemma, "a   a\n\n▁▁<unused0>"), ElementsAre(5, 14, 12, 15, 14, 17));
  EXPECT_EQ(tokenizer_from_gguf(gemma, "model.gguf").bytes(14), "  ");
}

TEST(GgufVocabulary, Phi3StripsAfterMostSpecialTokens) {
  GgufVocabulary phi = sentence_piece();
  phi.strips_after_special = true;
  EXPECT_THAT(encode(phi, PromptText::markup("<|end|>\n a<s> a")), ElementsAre(16, 12, 1, 4, 12));
}

TEST(GgufVocabulary, TheNameOfThePreTokenizerDecidesTheSplitting) {
  EXPECT_THAT(encode(byte_level("gpt-2"), "1111aA"), ElementsAre(3, 6));
  EXPECT_THAT(encode(byte_level("smollm"), "1111aA"), ElementsAre(1, 1, 1, 1, 6));
  EXPECT_THAT(encode(byte_level("dbrx"), "1111aA"), ElementsAre(2, 1, 1, 6));
  EXPECT_THAT(encode(byte_level("tekken"), "1111aA"), ElementsAre(1, 1, 1, 1, 4, 5));
  EXPECT_THAT(encode(byte_level("gpt-4o"), "1111aA"), ElementsAre(2, 1, 1, 4, 5));
  EXPECT_THAT(
      tokenizer_from_gguf(byte_level("dbrx"), "model.gguf", ".").encode(PromptText::literal("aA"), false),
      ElementsAre(4, 5));
}

TEST(GgufVocabulary, TheNameAlsoImpliesComposingWholeWordsAndBos) {
  EXPECT_THAT(encode(byte_level("qwen2"), "e\u0301"), ElementsAre(8, 9));
  EXPECT_THAT(encode(byte_level("dbrx"), "e\u0301"), ElementsAre(10, 11, 12));
  EXPECT_THAT(encode(byte_level("dbrx"), PromptText::literal("aa<a b>"), true), ElementsAre(4, 4, 13));
  GgufVocabulary llama = byte_level("llama-bpe");
  EXPECT_THAT(encode(llama, PromptText::literal("aa"), true), ElementsAre(0, 7));
  llama.add_bos_token = false;
  EXPECT_THAT(encode(llama, PromptText::markup("[PAD14]"), true), ElementsAre(5, 1));
}

TEST(GgufVocabulary, BadKeysAreNamed) {
  const auto expect_refusal = [](GgufVocabulary vocabulary, void (*damage)(GgufVocabulary&),
                                 const char* cause) {
    damage(vocabulary);
    EXPECT_THAT([&] { encode(vocabulary, ""); },
                testing::AllOf(fails_with("model.gguf: "), fails_with(cause)));
  };
  const GgufVocabulary bytes = byte_level("qwen2");
  // clang-format off
  expect_refusal(bytes, [](auto& v) { v.model = "bert"; }, "model 'bert' is not supported");
  expect_refusal(bytes, [](auto& v) { v.pre = "falcon"; }, "'falcon' is not supported");
  expect_refusal(bytes, [](auto& v) { v.pre = ""; }, "does not say how to split");
  expect_refusal(bytes, [](auto& v) { v.tokens = {}; }, "tokens has 0 entries");
  expect_refusal(bytes, [](auto& v) { v.token_types.pop_back(); }, "token_type has 14 entries for 15");
  expect_refusal(bytes, [](auto& v) { v.token_types[0] = 259; }, "unknown type 259");
  expect_refusal(bytes, [](auto& v) { v.merges = {}; }, "merges is missing");
  expect_refusal(bytes, [](auto& v) { v.merges = {"aA"}; }, "not two tokens");
  expect_refusal(bytes, [](auto& v) { v.merges = {"A a"}; }, "'Aa', which is not in the vocabulary");
  expect_refusal(bytes, [](auto& v) { v.pipeline = "{"; }, "fovea.tokenizer.pipeline: not valid JSON");
  expect_refusal(bytes, [](auto& v) { v.pipeline = R"({"added_tokens": [{"id": 15, "content": "x"}]})"; }, "out of range");
  expect_refusal(sentence_piece(), [](auto& v) { v.scores = {}; }, "scores has 0 entries");
  expect_refusal(sentence_piece(), [](auto& v) { v.scores[3] = NAN; }, "NaN");
  expect_refusal(sentence_piece(), [](auto& v) { v.bos_token_id = 19; }, "bos_token_id is 19");
  // clang-format on
}

Tokenizer splitting_by(std::string_view pattern, bool ignore_merges = false) {
  constexpr const char* kFile = R"({{
    "model": {{"vocab": {{"a": 0, "b": 1, "ab": 2}}, "merges": ["a b"], "ignore_merges": {}}},
    "added_tokens": [{{"content": "<s>", "special": true}}, {{"content": "<b>"}}],
    "pre_tokenizer": {{"type": "Sequence", "pretokenizers": [
      {{"type": "Split", "pattern": {{"Regex": "."}}, "behavior": "Isolated", "invert": false}},
      {{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false}}]}},
    "decoder": {{"type": "ByteLevel", "trim_offsets": true}}}})";
  return Tokenizer::from_json(fmt::format(kFile, ignore_merges), "tokenizer.json", pattern);
}

TEST(ToGguf, WritesOnlyLlamaCppsKeysWhereTheySuffice) {
  const GgufVocabulary written = to_gguf(splitting_by(kTekkenPattern, true), 6);
  EXPECT_EQ(written.model, "gpt2");
  EXPECT_EQ(written.pre, "tekken");
  EXPECT_THAT(written.tokens, ElementsAre("a", "b", "ab", "<s>", "<b>", "[PAD5]"));
  EXPECT_THAT(written.token_types, ElementsAre(normal, normal, normal, control, user_defined, unused));
  EXPECT_THAT(written.merges, ElementsAre("a b"));
  EXPECT_EQ(written.add_bos_token, false);
  EXPECT_THAT(written.pipeline, IsEmpty());
}

TEST(ToGguf, KnowsAPatternHoweverItIsSpelt) {
  const auto pattern = [](const char* digits) {
    return fmt::format(
        R"('(?i:[sdmt]|ll|ve|re)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
        digits);
  };
  EXPECT_EQ(to_gguf(splitting_by(pattern(R"(\p{N})")), 5).pre, "qwen2");
  EXPECT_EQ(to_gguf(splitting_by(pattern(R"(\p{N}{1,3})")), 5).pre, "dbrx");
  EXPECT_EQ(to_gguf(splitting_by(pattern(R"(\p{N}{1,3})"), true), 5).pre, "llama-bpe");
  EXPECT_EQ(to_gguf(splitting_by("."), 5).pre, "default");
}

TEST(ToGguf, Gemma4sMarkersHaveTheConvertersTypesAndStayOutOfMessages) {
  const Tokenizer original = Tokenizer::from_json(
      R"({"model": {"vocab": {"<bos>": 0, "<unk>": 1, "a": 2, "aa": 3, "<0x0A>": 4}, "merges": ["a a"],
                    "byte_fallback": true},
          "added_tokens": [{"content": "<|turn>", "special": true}, {"content": "<|channel>", "special": true}],
          "decoder": {"type": "ByteFallback"}})",
      "tokenizer.json");
  GgufVocabulary written = to_gguf(original, 7);
  EXPECT_THAT(written.token_types, ElementsAre(normal, normal, normal, normal, byte, control, user_defined));
  EXPECT_THAT(encode(written, PromptText::markup("<|channel>aa"), true), ElementsAre(6, 3));
  written.pipeline.clear();
  written.bos_token_id = 0;
  EXPECT_THAT(encode(written, PromptText::markup("<|channel>aa"), true), ElementsAre(0, 6, 3));
  EXPECT_THAT(encode(written, "<|channel>"), ElementsAre(1, 2, 1));
}

TEST(ToGguf, CutsTokensAndTheirMerges) {
  const GgufVocabulary written = to_gguf(splitting_by(kTekkenPattern), 2);
  EXPECT_THAT(written.tokens, ElementsAre("a", "b"));
  EXPECT_THAT(encode(written, "ab"), ElementsAre(0, 1));
}

TEST(ToGguf, ScoresAloneGiveTheOrderOfMerges) {
  const Tokenizer original = Tokenizer::from_json(
      R"({"model": {"vocab": {"a": 0, "b": 1, "ab": 2, "ba": 3, "<0x0A>": 4}, "merges": ["b a", "a b"],
                    "byte_fallback": true},
          "added_tokens": [{"content": "▁▁"}], "decoder": {"type": "ByteFallback"}})",
      "tokenizer.json");
  GgufVocabulary written = to_gguf(original, 6);
  EXPECT_EQ(written.model, "llama");
  EXPECT_EQ(written.tokens[5], "  ");
  EXPECT_THAT(written.token_types, ElementsAre(normal, normal, normal, normal, byte, user_defined));
  written.pipeline.clear();  // as llama.cpp sees it
  EXPECT_THAT(encode(written, "aba  \n"), ElementsAre(0, 3, 5, 4));
}

}  // namespace
}  // namespace fovea
