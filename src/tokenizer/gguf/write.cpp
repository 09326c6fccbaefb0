// Describes a tokenizer with llama.cpp's keys, and keeps what they lose in the pipeline.

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/gguf/conventions.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea {
namespace {

using Json = nlohmann::json;
using gguf::TokenType;

constexpr const char* kNoPreTokenizer = "default";
constexpr float kUnusedScore = -1000;

/// No two of the known patterns split this alike.
constexpr const char* kProbe = "It's THEY'RE camelCase 1234567  8 x9 (a) b;/\n/ c.\n\n  e\u0301\t\u4E2D!  ";

/// Files spell one pattern in several ways, so it is known by its effect.
std::string pre_tokenizer_name(const TokenizerSpec& spec) {
  const auto words = [](const TokenizerSpec& of) {
    std::vector<std::string> all;
    bpe::for_each_word({kProbe}, of.pre_tokenizers,
                       [&](const bpe::PreToken& word) { all.push_back(word.text); });
    return all;
  };
  std::string name = kNoPreTokenizer;
  for (const gguf::PreTokenizerName& pre : gguf::pre_tokenizer_names()) {
    TokenizerSpec known{.model = {{{}, {}}, {}, {}}};
    read_steps(byte_level_steps(pre.pattern, pre.isolates_digits), {}, known);
    if (words(known) != words(spec)) continue;
    if (pre.takes_whole_words == spec.model.options().ignore_merges) return std::string(pre.name);
    if (name == kNoPreTokenizer) name = pre.name;
  }
  return name;
}

/// llama.cpp's converter goes by the spelling as well as by the flag.
bool is_written_as_control(const bpe::AddedToken& token) {
  const auto is_between = [&](std::string_view start, std::string_view end) {
    return token.text.starts_with(start) && token.text.ends_with(end);
  };
  return token.is_control || is_between("<|", "|>") || is_between("<\uFF5C", "\uFF5C>") ||
         is_between("<unused", ">") || token.text == "<pad>" || token.text == "<mask>" ||
         token.text == "<2mass>" || token.text == "[@BOS@]";
}

void write_tokens(const TokenizerSpec& spec, int size, GgufVocabulary& written) {
  const bool is_sentence_piece = written.model == gguf::kSentencePieceModel;
  const auto set = [&](TokenId id, std::string text, TokenType type) {
    written.tokens[id] = std::move(text);
    written.token_types[id] = static_cast<std::int32_t>(type);
  };
  written.tokens.resize(size);
  written.token_types.resize(size);
  for (TokenId id = 0; id < size; ++id) {
    const std::string text(spec.model.vocabulary().text(id));
    if (text.empty()) {
      set(id, fmt::format("[PAD{}]", id), TokenType::unused);
    } else {
      const bool is_byte = spec.model.options().byte_fallback && bpe::byte_fallback_decoder()(text) != text;
      set(id, text, is_byte ? TokenType::byte : TokenType::normal);
    }
  }
  const bpe::TokenDecoder with_spaces = bpe::replace_decoder(gguf::kSpaceMark, " ");
  for (const bpe::AddedToken& token : spec.added_tokens) {
    if (token.id >= size) continue;
    const bool is_printed = written.model == gguf::kGemma4Model && gguf::is_printed_gemma4_marker(token.text);
    if (is_written_as_control(token) && !is_printed) {
      set(token.id, token.text, TokenType::control);
    } else {
      set(token.id, is_sentence_piece ? with_spaces(token.text) : token.text, TokenType::user_defined);
    }
  }
}

std::vector<bpe::BpeModel::Merge> merges_below(const bpe::BpeModel& model, int size) {
  std::vector<bpe::BpeModel::Merge> merges = model.merges();
  std::erase_if(merges, [size](const auto& merge) {
    return std::max({merge.left, merge.right, merge.result}) >= size;
  });
  return merges;
}

std::vector<std::string> spaced(const std::vector<bpe::BpeModel::Merge>& merges,
                                const bpe::Vocabulary& vocabulary) {
  std::vector<std::string> texts;
  texts.reserve(merges.size());
  for (const bpe::BpeModel::Merge& merge : merges) {
    texts.push_back(fmt::format("{} {}", vocabulary.text(merge.left), vocabulary.text(merge.right)));
    if (std::ranges::count(texts.back(), ' ') > 1) {
      fail("GGUF cannot hold the merge {}, which has a space in a token", excerpt(texts.back()));
    }
  }
  return texts;
}

/// A token scores less the later its first merge comes, and least if it has none.
std::vector<float> scores_of(const std::vector<bpe::BpeModel::Merge>& merges, int size) {
  const auto unmerged = static_cast<float>(-size);
  std::vector<float> scores(size, unmerged);
  int rank = 0;
  for (const bpe::BpeModel::Merge& merge : merges) {
    if (scores[merge.result] == unmerged) scores[merge.result] = static_cast<float>(-rank++);
  }
  return scores;
}

Json model_settings(const bpe::BpeOptions& options) {
  Json model = Json::object();
  if (options.unknown_token) model["unk_token"] = *options.unknown_token;
  if (options.fuse_unknown) model["fuse_unk"] = true;
  if (options.byte_fallback) model["byte_fallback"] = true;
  if (options.ignore_merges) model["ignore_merges"] = true;
  return model;
}

/// The settings that the keys of `written` may be unable to express.
Json exact_settings(const TokenizerSpec& spec, const GgufVocabulary& written) {
  Json settings = Json::parse(spec.steps);
  settings["model"] = model_settings(spec.model.options());
  if (spec.leading_tokens.size() <= 1 && spec.trailing_tokens.empty()) settings.erase("post_processor");
  for (const bpe::AddedToken& token : spec.added_tokens) {
    if (token.id >= std::ssize(written.tokens) || gguf::implied_added_token(written, token.id) == token)
      continue;
    settings["added_tokens"].push_back({{"id", token.id},
                                        {"content", token.text},
                                        {"special", token.is_control},
                                        {"normalized", token.normalized},
                                        {"single_word", token.single_word},
                                        {"lstrip", token.strips_left},
                                        {"rstrip", token.strips_right}});
  }
  return settings;
}

/// Whether llama.cpp's keys describe the tokenizer exactly. SentencePiece's never do, since scores allow more
/// merges than the list has.
bool keys_are_exact(const GgufVocabulary& written, const Json& settings) {
  if (written.model != gguf::kByteLevelModel || written.pre == kNoPreTokenizer || written.merges.empty())
    return false;
  const Json implied = gguf::implied_settings(written);
  Json plain = plain_steps(implied);
  plain["model"] = implied.at("model");
  return plain == settings;
}

}  // namespace

GgufVocabulary to_gguf(const Tokenizer& tokenizer, int size) {
  const TokenizerSpec& spec = tokenizer.spec();
  const std::vector<bpe::BpeModel::Merge> merges = merges_below(spec.model, size);
  GgufVocabulary written{.merges = spaced(merges, spec.model.vocabulary())};
  // Gemma 4's vocabulary has the form of Gemma 3's, so only its markers tell them apart.
  if (spec.model.options().byte_fallback && tokenizer.find("<|turn>")) {
    written.model = gguf::kGemma4Model;
    written.scores.assign(size, kUnusedScore);
    written.add_space_prefix = spec.strips_leading_space;
  } else if (spec.model.options().byte_fallback) {
    written.model = gguf::kSentencePieceModel;
    written.pre = kNoPreTokenizer;
    written.scores = scores_of(merges, size);
    written.add_space_prefix = spec.strips_leading_space;
  } else {
    written.model = gguf::kByteLevelModel;
    written.pre = pre_tokenizer_name(spec);
  }
  write_tokens(spec, size, written);
  written.add_bos_token = !spec.leading_tokens.empty();
  if (!spec.leading_tokens.empty()) written.bos_token_id = spec.leading_tokens.front();
  const Json settings = exact_settings(spec, written);
  if (!keys_are_exact(written, settings)) written.pipeline = settings.dump();
  return written;
}

}  // namespace fovea
