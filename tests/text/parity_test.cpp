// Expected values come from the tokenizers and transformers packages, by way of tools/make_text_fixtures.py.

#include <nlohmann/json.hpp>

#include "base/mapped_file.h"
#include "support/helpers.h"
#include "text/chat/template.h"
#include "text/text_stream.h"
#include "text/tokenizer.h"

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

Chat chat_of(const Json& entry) {
  const std::map<std::string, Ending> endings{{"new_answer", Ending::new_answer},
                                              {"open_message", Ending::open_message},
                                              {"closed_message", Ending::closed_message}};
  Chat chat{.ending = endings.at(entry["ending"]),
            .tools = read_tools(entry["tools"].get<std::string>()),
            .variables = read_template_variables(entry["variables"].get<std::string>())};
  for (const Json& turn : entry["turns"]) {
    ChatMessage message{.role = turn["role"],
                        .form = entry["form"] == "text" ? ContentForm::text : ContentForm::parts,
                        .tool_call_id = turn["call_id"]};
    for (const Json& part : turn["parts"]) {
      message.parts.push_back(
          {PromptText::literal(part.is_null() ? "" : part.get<std::string>()), part.is_null()});
    }
    for (const Json& call : turn["calls"]) message.tool_calls.push_back({call[0], call[1], call[2]});
    chat.messages.push_back(std::move(message));
  }
  return chat;
}

/// A null `expected` means that the reference fails.
void expect_rendering(const std::string& source, const Chat& chat, const Json& expected) {
  const auto render = [&] {
    return ChatTemplate(source, "case", {{"bos_token", "<s>"}, {"eos_token", "</s>"}}).render(chat).str();
  };
  if (expected.is_null()) {
    EXPECT_THAT(render, test::fails_with("case, line "));
  } else {
    EXPECT_NO_THROW(EXPECT_EQ(render(), expected.get<std::string>()));
  }
}

TEST(Parity, TokenizersEncodeAndDecode) {
  for (const Json& entry : read_cases("tokenizer_cases.json")) {
    const std::string name = entry["tokenizer"];
    const std::string text = entry["text"];
    SCOPED_TRACE(name + ": " + text);
    const Tokenizer tokenizer = Tokenizer::from_json(read_data("tokenizers/" + name + ".json"), name);
    EXPECT_EQ(tokenizer.encode(PromptText::markup(text), true), entry["ids"].get<Ids>());
    EXPECT_EQ(tokenizer.encode(PromptText::literal(text), false), entry["literal_ids"].get<Ids>());
    EXPECT_EQ(decode(tokenizer, entry["ids"].get<Ids>()), entry["decoded"].get<std::string>());
  }
}

TEST(Parity, SplitBehaviorsAndPrependSchemes) {
  const Json base = Json::parse(read_data("tokenizers/metaspace.json"));
  for (const Json& entry : read_cases("tokenizer_variants.json")) {
    SCOPED_TRACE(entry["sections"].dump());
    Json document = base;
    document.update(entry["sections"]);
    const Tokenizer tokenizer = Tokenizer::from_json(document.dump(), "variant");
    EXPECT_EQ(tokenizer.encode(PromptText::markup(entry["text"].get<std::string>()), true),
              entry["ids"].get<Ids>());
  }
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
    expect_rendering(read_data("templates/" + entry["template"].get<std::string>()), chat_of(entry),
                     entry["output"]);
  }
}

}  // namespace
}  // namespace fovea
