#include "server/common/request/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "server/common/request/prompt_reader.h"

namespace fovea::server {
namespace {

constexpr float kChatTemperature = 0.8F;  // as in llama-server
constexpr double kLargestSetting = 1e6;
constexpr std::uint64_t kRandomSeed = 0xFFFFFFFF;  // how llama-server prints -1
constexpr std::size_t kMostBiases = 65536;

struct SamplerName {
  std::string_view word;
  char letter;
};

constexpr std::array<SamplerName, 5> kSamplerOrder = {
    {{"penalties", 'e'}, {"top_k", 'k'}, {"top_p", 'p'}, {"min_p", 'm'}, {"temperature", 't'}}};

Json sampler_order_json() {
  Json words = Json::array();
  for (const SamplerName& sampler : kSamplerOrder) words.push(sampler.word);
  return words;
}

/// Switches off the samplers that the list leaves out. Others that it names do nothing, since their settings
/// must be neutral.
void keep_listed(const Field& samplers, Sampling& sampling) {
  std::string letters = samplers.is_text() ? samplers.text() : "";
  for (const Field& word : samplers.is_text() ? std::vector<Field>() : samplers.items()) {
    const auto* found = std::ranges::find(kSamplerOrder, word.text(), &SamplerName::word);
    if (found != kSamplerOrder.end()) letters += found->letter;
  }
  std::size_t earliest = 0;
  for (const SamplerName& sampler : kSamplerOrder) {
    const std::size_t place = letters.find(sampler.letter);
    if (place < earliest) samplers.refuse("is supported only in the order " + sampler_order_json().text());
    if (place != std::string::npos) earliest = place;
  }
  const auto lacks = [&](char letter) { return letters.find(letter) == std::string::npos; };
  if (lacks('e')) sampling.repeat_last_n = 0;
  if (lacks('k')) sampling.top_k = 0;
  if (lacks('p')) sampling.top_p = 1;
  if (lacks('m')) sampling.min_p = 0;
  if (lacks('t')) sampling.temperature = 1;
}

/// An object's key is a token's id if it is a number, and otherwise text.
std::vector<TokenId> tokens_of_key(const std::string& key, const Field& bias, const Model& model) {
  const bool is_number = key.find_first_not_of("-0123456789") == std::string::npos &&
                         key.find_first_of("0123456789") != std::string::npos;
  if (!is_number) return model.tokenize(key);
  TokenId id = -1;
  const char* end = key.data() + key.size();
  if (std::from_chars(key.data(), end, id).ptr != end || id < 0 || id >= model.info().vocabulary_size)
    bias.refuse(fmt::format("is not a token: ids are from 0 to {}", model.info().vocabulary_size - 1));
  return {id};
}

void add_biases(const Field& biases, const Model& model, std::vector<LogitBias>& all) {
  TextAllowance().spend(biases.json().size(), biases);
  const auto add = [&](const std::vector<TokenId>& tokens, const Field& amount) {
    const auto bias = static_cast<float>(
        amount.equals("false") ? -HUGE_VAL : amount.number(-kLargestSetting, kLargestSetting));
    for (const TokenId id : tokens) all.push_back({id, bias});
    if (all.size() > kMostBiases) biases.refuse(fmt::format("names more than {} tokens", kMostBiases));
  };
  if (!biases.is_array()) {
    for (const auto& [key, amount] : biases.members()) add(tokens_of_key(key, amount, model), amount);
    return;
  }
  for (const Field& entry : biases.items()) {
    const std::vector<Field> pair = entry.items();
    if (pair.size() != 2) entry.refuse("must be a token or text, and a bias");
    add(pair[0].is_text() ? model.tokenize(pair[0].text()) : std::vector{read_token(pair[0], model)},
        pair[1]);
  }
}

}  // namespace

Sampling default_sampling(const Model& model) {
  Sampling sampling = model.info().sampling;
  const std::optional<OcrConvention>& ocr = model.info().ocr;
  if (ocr && ocr->sampling.temperature > 0) return ocr->sampling;
  if (ocr) {
    sampling.temperature = 0;
  } else if (!model.info().recommends_sampling) {
    sampling.temperature = kChatTemperature;
  }
  return sampling;
}

Sampling read_sampling(const Field& body, Sampling sampling, const Model& model) {
  const auto read = [](const Field& field, float& setting, double least, double most) {
    if (field) setting = static_cast<float>(field.number(least, most));
  };
  read(body["temperature"], sampling.temperature, -kLargestSetting, kLargestSetting);
  sampling.temperature = std::max(sampling.temperature, 0.0F);  // llama-server's other way to say greedy
  read(body["top_p"], sampling.top_p, 0, 1);
  read(body["min_p"], sampling.min_p, 0, 1);
  read(body.first_of({"repeat_penalty", "repetition_penalty"}), sampling.repeat_penalty, 1 / kLargestSetting,
       kLargestSetting);
  read(body["presence_penalty"], sampling.presence_penalty, -kLargestSetting, kLargestSetting);
  read(body["frequency_penalty"], sampling.frequency_penalty, -kLargestSetting, kLargestSetting);
  if (const Field top_k = body["top_k"]) sampling.top_k = std::max(top_k.integer(-1), 0);
  if (const Field window = body["repeat_last_n"]) sampling.repeat_last_n = window.integer(-1);
  if (const Field seed = body["seed"]) {
    const std::uint64_t bits = seed.bits();
    sampling.seed = bits == kRandomSeed || bits == UINT64_MAX ? std::nullopt : std::optional(bits);
  }
  if (const Field samplers = body["samplers"]) keep_listed(samplers, sampling);
  add_biases(body["logit_bias"], model, sampling.logit_bias);
  return sampling;
}

Json sampling_json(const Sampling& sampling) {
  return Json::object({{"seed", sampling.seed.value_or(kRandomSeed)},
                       {"temperature", sampling.temperature},
                       {"top_k", sampling.top_k},
                       {"top_p", sampling.top_p},
                       {"min_p", sampling.min_p},
                       {"repeat_last_n", sampling.repeat_last_n},
                       {"repeat_penalty", sampling.repeat_penalty},
                       {"presence_penalty", sampling.presence_penalty},
                       {"frequency_penalty", sampling.frequency_penalty},
                       {"samplers", sampler_order_json()}});
}

}  // namespace fovea::server
