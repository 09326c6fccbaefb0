#include "models/gguf/text_keys.h"

#include <algorithm>

namespace fovea::gguf {
namespace {

constexpr char kPipelineKey[] = "fovea.tokenizer.pipeline";
constexpr char kStopTokensKey[] = "fovea.stop_token_ids";
constexpr char kSamplesKey[] = "fovea.sampling.enabled";
constexpr char kTemplateKey[] = "tokenizer.chat_template";
constexpr std::string_view kVariablePrefix = "fovea.template_variable.";

struct SpecialToken {
  const char* key;
  const char* name;
};

constexpr SpecialToken kSpecialTokens[] = {{"tokenizer.ggml.bos_token_id", "bos_token"},
                                           {"tokenizer.ggml.eos_token_id", "eos_token"},
                                           {"tokenizer.ggml.unknown_token_id", "unk_token"},
                                           {"tokenizer.ggml.padding_token_id", "pad_token"}};

FileLayout sampling_layout() {
  constexpr ConfigPart kPlace = ConfigPart::generation;
  return {.keys = {{kSamplesKey, KeyType::flag, kPlace, "do_sample"},
                   {"general.sampling.temp", KeyType::real, kPlace, "temperature"},
                   {"general.sampling.top_k", KeyType::integer, kPlace, "top_k"},
                   {"general.sampling.top_p", KeyType::real, kPlace, "top_p"},
                   {"general.sampling.min_p", KeyType::real, kPlace, "min_p"},
                   {"general.sampling.penalty_repeat", KeyType::real, kPlace, "repetition_penalty"},
                   {kStopTokensKey, KeyType::integers, kPlace, "eos_token_id"}}};
}

template <typename T>
std::optional<T> optional_key(const Metadata& metadata, const std::string& key) {
  return metadata.has(key) ? std::optional(metadata.get<T>(key)) : std::nullopt;
}

/// Other converters name one stop token, and write sampling settings whether or not the makers use them.
void complete_generation(const GgufReader& reader) {
  const std::vector<std::string>& tokens = reader.vocabulary.tokens;
  std::vector<int> stops;
  for (const char* key :
       {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id", "tokenizer.ggml.eom_token_id"}) {
    if (reader.has(key)) stops.push_back(reader.get<int>(key));
  }
  for (const std::string_view stop : reader.layout.stop_tokens) {
    const auto found = std::ranges::find(tokens, stop);
    if (found != tokens.end()) stops.push_back(static_cast<int>(found - tokens.begin()));
  }
  reader.set(ConfigPart::generation, "eos_token_id", stops);
  const Config& settings = reader.generation;
  if (settings.has("temperature") || settings.has("top_k") || settings.has("top_p") || settings.has("min_p"))
    reader.set(ConfigPart::generation, "do_sample", true);
}

void write_vocabulary(const GgufWriter& writer, GgufVocabulary vocabulary) {
  writer.set("tokenizer.ggml.model", vocabulary.model);
  if (!vocabulary.pre.empty()) writer.set("tokenizer.ggml.pre", vocabulary.pre);
  writer.set("tokenizer.ggml.tokens", std::move(vocabulary.tokens));
  writer.set("tokenizer.ggml.token_type", std::move(vocabulary.token_types));
  if (!vocabulary.merges.empty()) writer.set("tokenizer.ggml.merges", std::move(vocabulary.merges));
  if (!vocabulary.scores.empty()) writer.set("tokenizer.ggml.scores", std::move(vocabulary.scores));
  if (vocabulary.bos_token_id) writer.set_count("tokenizer.ggml.bos_token_id", *vocabulary.bos_token_id);
  if (vocabulary.add_bos_token) writer.set("tokenizer.ggml.add_bos_token", *vocabulary.add_bos_token);
  if (vocabulary.add_space_prefix)
    writer.set("tokenizer.ggml.add_space_prefix", *vocabulary.add_space_prefix);
  if (vocabulary.strips_after_special) writer.set("fovea.tokenizer.strips_after_special", true);
  if (!vocabulary.pipeline.empty()) writer.set(kPipelineKey, vocabulary.pipeline);
}

}  // namespace

GgufVocabulary read_vocabulary(const Metadata& metadata) {
  return {.model = metadata.get<std::string>("tokenizer.ggml.model"),
          .pre = metadata.get<std::string>("tokenizer.ggml.pre", "default"),
          .tokens = metadata.get<std::vector<std::string>>("tokenizer.ggml.tokens"),
          .token_types = metadata.get<std::vector<int>>("tokenizer.ggml.token_type", {}),
          .merges = metadata.get<std::vector<std::string>>("tokenizer.ggml.merges", {}),
          .scores = metadata.get<std::vector<float>>("tokenizer.ggml.scores", {}),
          .bos_token_id = optional_key<int>(metadata, "tokenizer.ggml.bos_token_id"),
          .add_bos_token = optional_key<bool>(metadata, "tokenizer.ggml.add_bos_token"),
          .add_space_prefix = optional_key<bool>(metadata, "tokenizer.ggml.add_space_prefix"),
          .strips_after_special = metadata.get("fovea.tokenizer.strips_after_special", false),
          .pipeline = metadata.get<std::string>(kPipelineKey, "")};
}

Config read_text_settings(GgufReader& reader) {
  const Metadata& metadata = reader.file.metadata;
  reader.read_keys(sampling_layout());
  if (!reader.is_by_fovea()) complete_generation(reader);

  Config settings = Config::from_json("{}", metadata.file());
  const std::vector<std::string>& tokens = reader.vocabulary.tokens;
  for (const auto [key, name] : kSpecialTokens) {
    // Converters write -1, as an unsigned number too, for a token that the model lacks.
    const auto id = metadata.get<double>(key, -1);
    if (id >= 0 && id < static_cast<double>(tokens.size()))
      settings.set(name, tokens[static_cast<std::size_t>(id)]);
  }
  for (const auto& [key, value] : metadata.values()) {
    const std::string name = key.substr(std::min(key.size(), kVariablePrefix.size()));
    if (key.starts_with(kVariablePrefix) && name.find('.') == name.npos)
      settings.set(name, metadata.get<std::string>(key));
  }
  // For Mistral's models, the converter may store only the name of one of llama.cpp's own templates.
  const auto source = metadata.get<std::string>(kTemplateKey, "");
  if (source.find("{{") != source.npos || source.find("{%") != source.npos)
    settings.set("chat_template", source);
  return settings;
}

void write_text_keys(GgufWriter& writer, const std::string& chat_template) {
  const int size = writer.decoder.vocabulary_size();
  const auto stops = writer.settings(ConfigPart::generation).get<std::vector<int>>("eos_token_id", {});
  if (!stops.empty() && stops.front() >= 0 && stops.front() < size)
    writer.set_count("tokenizer.ggml.eos_token_id", stops.front());

  for (const auto& [name, token] : writer.folder.special_tokens()) {
    const std::optional<TokenId> id = writer.tokenizer.find(token);
    const auto* special = std::ranges::find(kSpecialTokens, name, &SpecialToken::name);
    if (special != std::end(kSpecialTokens) && id && *id < size) {
      writer.set_count(special->key, *id);
    } else if (chat_template.find(name) != std::string::npos) {
      writer.set(std::string(kVariablePrefix) + name, token);
    }
  }
  write_vocabulary(writer, to_gguf(writer.tokenizer, size));
  if (!chat_template.empty()) writer.set(kTemplateKey, chat_template);
  writer.write_keys(sampling_layout());
}

}  // namespace fovea::gguf
