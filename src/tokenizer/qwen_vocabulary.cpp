#include "tokenizer/qwen_vocabulary.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/gguf/conventions.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea {
namespace {

bpe::Vocabulary read_vocab_file(std::string_view json) {
  try {
    TokenizerFile file = parse_tokenizer_file(fmt::format(R"({{"model": {{"vocab": {}}}}})", json));
    if (file.token_ids.empty()) fail("it holds no tokens");
    return {std::move(file.token_texts), std::move(file.token_ids)};
  } catch (const Error& error) {
    fail_in("vocab.json", error);
  }
}

bpe::StringList read_merges_file(const std::string& text) {
  bpe::StringList merges;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty() && !line.starts_with("#version")) bpe::add_merge(line, merges);
  }
  return merges;
}

}  // namespace

Tokenizer tokenizer_from_qwen(QwenVocabulary files, std::string_view folder, std::string_view split_pattern) {
  try {
    TokenizerSpec spec{.model = {read_vocab_file(files.vocab), read_merges_file(files.merges), {}}};
    for (const bpe::AddedToken& token : files.added_tokens) {
      if (token.text.empty() || token.id < 0 || token.id > bpe::kMaxTokenId)
        fail("the added token {} is empty, or its id is out of range", excerpt(token.text));
    }
    spec.added_tokens = std::move(files.added_tokens);
    std::ranges::sort(spec.added_tokens, {}, &bpe::AddedToken::id);
    nlohmann::json settings =
        gguf::implied_settings({.model = std::string(gguf::kByteLevelModel), .pre = "qwen2"});
    settings["pre_tokenizer"]["pretokenizers"].back()["add_prefix_space"] = files.adds_prefix_space;
    read_steps(settings, split_pattern, spec);
    return Tokenizer(std::move(spec));
  } catch (const Error& error) {
    fail_in(folder, error);
  }
}

}  // namespace fovea
