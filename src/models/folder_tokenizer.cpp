#include "models/folder_tokenizer.h"

#include <charconv>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "tokenizer/qwen_vocabulary.h"

namespace fovea {
namespace {

bool has_qwen_vocabulary(const ModelFolder& folder) {
  const auto type = folder.config("config.json").get<std::string>("model_type");
  const auto kind =
      folder.optional_config("tokenizer_config.json")
          .get<std::string>("tokenizer_class", type.starts_with("qwen") ? "Qwen2Tokenizer" : "");
  return kind.starts_with("Qwen2Tokenizer") && folder.has_on_disk("vocab.json") &&
         folder.has_on_disk("merges.txt");
}

/// tokenizer_config.json lists them with their flags. Before it did, added_tokens.json had only their ids.
std::vector<bpe::AddedToken> read_added_tokens_of(const ModelFolder& folder) {
  const Config settings = folder.optional_config("tokenizer_config.json");
  std::set<std::string> special;
  for (const auto& [name, text] : folder.special_tokens()) special.insert(text);
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    if (settings.has_section(key)) continue;
    for (const std::string& text : settings.get<std::vector<std::string>>(key, {})) special.insert(text);
  }

  std::vector<bpe::AddedToken> tokens;
  const Config listed = settings.section("added_tokens_decoder");
  for (const std::string& key : listed.keys()) {
    TokenId id = -1;
    std::from_chars(key.data(), key.data() + key.size(), id);
    const Config entry = listed.section(key);
    const auto text = entry.get<std::string>("content");
    tokens.push_back({.text = text,
                      .id = id,
                      .is_control = entry.get("special", false) || special.contains(text),
                      .normalized = entry.get("normalized", false),
                      .single_word = entry.get("single_word", false),
                      .strips_left = entry.get("lstrip", false),
                      .strips_right = entry.get("rstrip", false)});
  }
  if (!tokens.empty()) return tokens;
  const Config ids = folder.optional_config("added_tokens.json");
  for (const std::string& text : ids.keys()) {
    // Older settings leave some of Qwen's control tokens unlisted, and a message must not be able to type
    // them.
    const bool is_control = special.contains(text) || text.starts_with("<|");
    tokens.push_back(
        {.text = text, .id = ids.get<int>(text), .is_control = is_control, .normalized = !is_control});
  }
  return tokens;
}

}  // namespace

Tokenizer read_tokenizer(const ModelFolder& folder, std::string_view split_pattern) {
  const auto path = [&](const char* file) { return (folder.path() / file).string(); };
  if (folder.has_on_disk("tokenizer.json"))
    return Tokenizer::from_json(read_file(path("tokenizer.json")), path("tokenizer.json"), split_pattern);
  if (folder.has_on_disk("tekken.json"))
    return Tokenizer::from_tekken(read_file(path("tekken.json")), path("tekken.json"));
  if (has_qwen_vocabulary(folder)) {
    std::vector<bpe::AddedToken> added = read_added_tokens_of(folder);
    if (!added.empty())
      return tokenizer_from_qwen(
          {.vocab = read_unmarked(path("vocab.json")),
           .merges = read_unmarked(path("merges.txt")),
           .added_tokens = std::move(added),
           .adds_prefix_space =
               folder.optional_config("tokenizer_config.json").get("add_prefix_space", false)},
          folder.path().string(), split_pattern);
  }
  fail("{} is missing; in Python, AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER) writes it",
       path("tokenizer.json"));
}

}  // namespace fovea
