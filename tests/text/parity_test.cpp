// Expected values come from the tokenizers and transformers packages, by way of tools/make_text_fixtures.py,
// and from mistral-common, by way of tools/make_tekken_fixtures.py.

#include <map>
#include <nlohmann/json.hpp>

#include "base/mapped_file.h"
#include "support/helpers.h"
#include "template_case.h"
#include "tokenizer/gguf_vocabulary.h"
#include "tokenizer/text_stream.h"
#include "tokenizer/tokenizer.h"

namespace fovea {
namespace {

using Json = nlohmann::json;
using Ids = std::vector<TokenId>;

std::string read_data(const std::string& name) {
  return read_file(test::data_path("text/" + name));
}

Json read_cases(const std::string& name) {
  Json cases = Json::parse(read_data(name));
  EXPECT_FALSE(cases.empty());
  return cases;
}

std::string decode(const Tokenizer& tokenizer, const Ids& ids) {
  TextStream stream;
  std::string text;
  for (const TokenId id : ids) text += stream.push(tokenizer.bytes(id));
  text += stream.finish();
  return text.substr(tokenizer.strips_leading_space() && text.starts_with(' ') ? 1 : 0);
}

constexpr int kMoreThanAnyFixture = 1000;

Tokenizer through_gguf(const Tokenizer& tokenizer) {
  return tokenizer_from_gguf(to_gguf(tokenizer, kMoreThanAnyFixture), "model.gguf");
}

/// A null `expected` means that the reference fails.
void expect_rendering(const std::string& source, const Chat& chat, const Json& expected) {
  const auto render = [&] { return test::render_case(source, chat); };
  if (expected.is_null()) {
    EXPECT_THAT(render, test::fails_with("case, line "));
  } else {
    EXPECT_NO_THROW(EXPECT_EQ(render(), expected.get<std::string>()));
  }
}

TEST(Parity, TokenizersEncodeAndDecode) {
  std::map<std::string, std::vector<Tokenizer>> forms;
  for (const Json& entry : read_cases("tokenizer_cases.json")) {
    const std::string name = entry["tokenizer"];
    const std::string text = entry["text"];
    SCOPED_TRACE(name + ": " + text);
    if (!forms.contains(name)) {
      const Tokenizer original = Tokenizer::from_json(read_data("tokenizers/" + name + ".json"), name);
      forms[name] = {original, through_gguf(original)};
      if (name == "gemma4" || name == "qwen35") {  // llama.cpp's keys alone describe these
        GgufVocabulary keys = to_gguf(original, kMoreThanAnyFixture);
        EXPECT_EQ(name == "gemma4" ? keys.model : keys.pre, name);
        keys.pipeline.clear();
        forms[name].push_back(tokenizer_from_gguf(keys, "model.gguf"));
      }
    }
    for (const Tokenizer& tokenizer : forms[name]) {
      EXPECT_EQ(tokenizer.encode(PromptText::markup(text), true), entry["ids"].get<Ids>());
      EXPECT_EQ(tokenizer.encode(PromptText::literal(text), false), entry["literal_ids"].get<Ids>());
      EXPECT_EQ(decode(tokenizer, entry["ids"].get<Ids>()), entry["decoded"].get<std::string>());
    }
  }
}

TEST(Parity, SplitBehaviorsAndPrependSchemes) {
  const Json base = Json::parse(read_data("tokenizers/metaspace.json"));
  for (const Json& entry : read_cases("tokenizer_variants.json")) {
    SCOPED_TRACE(entry["sections"].dump());
    Json document = base;
    document.update(entry["sections"]);
    const auto encode = [&](std::string_view split_pattern) {
      return Tokenizer::from_json(document.dump(), "variant", split_pattern)
          .encode(PromptText::markup(entry["text"].get<std::string>()), true);
    };
    EXPECT_EQ(encode(""), entry["ids"].get<Ids>());

    // The caller's pattern replaces a regex, and nothing else.
    const Json::json_pointer regex("/pre_tokenizer/pattern/Regex");
    const std::string pattern = document.value(regex, ".");
    if (document.contains(regex)) document[regex] = ".";
    EXPECT_EQ(encode(pattern), entry["ids"].get<Ids>());
  }
}

TEST(Parity, Tekken) {
  Json file = Json::parse(read_data("tokenizers/tekken.json"));
  const Tokenizer tokenizer = Tokenizer::from_tekken(file.dump(), "tekken");
  const Json expected = read_cases("tekken_cases.json");
  const Tokenizer converted = through_gguf(tokenizer);
  for (const Json& entry : expected["texts"]) {
    const std::string text = entry["text"];
    SCOPED_TRACE(text);
    EXPECT_EQ(tokenizer.encode(PromptText::literal(text), true), entry["ids"].get<Ids>());
    EXPECT_EQ(converted.encode(PromptText::literal(text), true), entry["ids"].get<Ids>());
    EXPECT_EQ(decode(tokenizer, entry["ids"].get<Ids>()), "<s>" + text);
  }

  const auto expect_special_tokens = [](const Tokenizer& read, const std::vector<std::string>& names) {
    for (TokenId id = 0; id < std::ssize(names); ++id) {
      EXPECT_EQ(read.encode(PromptText::markup(names[id]), false), Ids{id});
      EXPECT_TRUE(read.is_control(id));
    }
    EXPECT_FALSE(read.is_control(static_cast<TokenId>(names.size())));
  };
  expect_special_tokens(tokenizer, expected["listed_special_tokens"]);
  expect_special_tokens(converted, expected["listed_special_tokens"]);
  file.erase("special_tokens");
  expect_special_tokens(Tokenizer::from_tekken(file.dump(), "older"), expected["default_special_tokens"]);
  EXPECT_EQ(kTekkenPattern, file["config"]["pattern"].get<std::string>());
}

TEST(Parity, JinjaSnippets) {
  for (const Json& entry : read_cases("snippet_cases.json")) {
    const std::string source = entry["source"];
    SCOPED_TRACE(source);
    expect_rendering(source, {}, entry["output"]);
  }
}

TEST(Parity, ChatTemplates) {
  for (const Json& entry : read_cases("template_cases.json")) {
    SCOPED_TRACE(entry.dump());
    expect_rendering(read_data("templates/" + entry["template"].get<std::string>()), test::chat_of(entry),
                     entry["output"]);
  }
}

}  // namespace
}  // namespace fovea
