#include <nlohmann/json.hpp>

#include "base/mapped_file.h"
#include "support/helpers.h"
#include "tokenizer/tokenizer.h"

namespace fovea {
namespace {

using Json = nlohmann::json;
using test::fails_with;

std::string fixture() {
  return read_file(test::data_path("text/tokenizers/tekken.json"));
}

std::string changed(const std::string& file, const std::string& place, const Json& value) {
  Json document = Json::parse(file);
  document[Json::json_pointer(place)] = value;
  return document.dump();
}

void expect_tekken_refusal(const std::string& json, const std::string& cause) {
  EXPECT_THAT([&] { Tokenizer::from_tekken(json, "file.json"); },
              testing::AllOf(fails_with("file.json: "), fails_with(cause)));
}

void expect_tekken_refusal(const std::string& place, const Json& value, const std::string& cause) {
  expect_tekken_refusal(changed(fixture(), place, value), cause);
}

TEST(Tekken, EndsAtTheDefaultVocabularySize) {
  const Tokenizer tokenizer =
      Tokenizer::from_tekken(changed(fixture(), "/config/default_vocab_size", 300), "");
  EXPECT_NE(tokenizer.bytes(299), "");
  EXPECT_EQ(tokenizer.bytes(300), "");
}

// Quadratic work on any of these would take hours.
TEST(Tekken, EncodesVeryLongWords) {
  const Tokenizer tokenizer = Tokenizer::from_tekken(fixture(), "tekken");
  for (const char letter : {'a', 'A', ' '}) {
    const std::string word(1 << 20, letter);
    std::string decoded;
    for (const TokenId id : tokenizer.encode(PromptText::literal(word), false))
      decoded += tokenizer.bytes(id);
    EXPECT_TRUE(decoded == word) << letter;
  }
}

TEST(Tekken, RefusesWhatIsNoTekkenFile) {
  expect_tekken_refusal("", "not valid JSON");
  expect_tekken_refusal(fixture().substr(0, 5000), "not valid JSON at byte 5001");
  expect_tekken_refusal("[1e999]", "a number is too large");
  expect_tekken_refusal(std::string(100'000, '['), "nested more than");
  expect_tekken_refusal(read_file(test::data_path("text/tokenizers/split.json")),
                        "'config' must be an object");
}

TEST(Tekken, RefusesBadSettings) {
  expect_tekken_refusal("/config/pattern", "(", "cannot compile");
  expect_tekken_refusal("/config/pattern", nullptr, "'pattern' must be a string");
  for (const Json& size : {Json(-1), Json(100), Json(1LL << 40), Json(~0ULL), Json("300")})
    expect_tekken_refusal("/config/default_vocab_size", size,
                          "'default_vocab_size' must be a whole number from");
  expect_tekken_refusal("/config/default_vocab_size", 9000, "but 'default_vocab_size' calls for");
  expect_tekken_refusal("/config/default_num_special_tokens", 0, "'default_num_special_tokens' must be");
}

TEST(Tekken, RefusesABadVocabulary) {
  expect_tekken_refusal("/vocab", nullptr, "'vocab' has 0 tokens");
  for (const Json& entry : {Json(7), Json::array(), Json{{"rank", 8}}})
    expect_tekken_refusal("/vocab/7", entry, "entry 7 of 'vocab' must be an object with the rank 7");
  expect_tekken_refusal("/vocab/7/token_bytes", "YQ==", "rank 7 must be the byte 7");
  expect_tekken_refusal("/vocab/260/token_bytes", "YQ==", "the same token twice");
  for (const char* bytes : {"", "====", "YQ", "Y===", "Y=Q=", "YW!h", "YWFhY"})
    expect_tekken_refusal("/vocab/260/token_bytes", bytes, "is not base64");
}

TEST(Tekken, RefusesBadSpecialTokens) {
  expect_tekken_refusal("/special_tokens/2/rank", 3, "entry 2 of 'special_tokens'");
  expect_tekken_refusal("/special_tokens/2/token_str", "<s>", "'<s>' is listed twice");
  expect_tekken_refusal("/special_tokens/1/token_str", "<bos>", "'<s>' is missing");
  expect_tekken_refusal("/config/default_num_special_tokens", 2, "but 'default_num_special_tokens' is 2");
  expect_tekken_refusal(changed(changed(fixture(), "/special_tokens", nullptr), "/config/version", "v11"),
                        "version 'v11' must list its 'special_tokens'");
}

}  // namespace
}  // namespace fovea
