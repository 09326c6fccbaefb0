// fovea's side of tools/parity.py: reads the questions as JSON and writes what fovea makes of them.

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "fovea/fovea.h"

namespace fovea {
namespace {

using nlohmann::json;

Prompt read_prompt(const json& messages, const json& picture_files) {
  Prompt prompt;
  for (const json& message : messages) {
    std::vector<Part> parts;
    for (const json& part : message.at("parts")) {
      if (part.contains("text")) {
        parts.emplace_back(part.at("text").get<std::string>());
      } else {
        const json& file = picture_files.at(part.at("image").get<std::string>());
        parts.emplace_back(Image::from_file(file.get<std::string>()));
      }
    }
    prompt.messages.push_back({message.at("role").get<std::string>(), std::move(parts)});
  }
  return prompt;
}

std::vector<std::string> tile_digests(const Preprocessor& preprocessor, const Prompt& prompt) {
  std::vector<std::string> digests;
  for (const Message& message : prompt.messages) {
    for (const Part& part : message.parts) {
      if (!std::holds_alternative<Image>(part)) continue;
      for (const RgbImage& tile : preprocessor.tiles(std::get<Image>(part))) {
        std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
        SHA256(tile.pixels.data(), tile.pixels.size(), digest.data());
        digests.push_back(fmt::format("{:02x}", fmt::join(digest, "")));
      }
    }
  }
  return digests;
}

/// The log-probability of each of `ids`, then of all other tokens together.
std::vector<double> bucket_logprobs(std::span<const float> logits, const std::vector<TokenId>& ids) {
  const double highest = std::ranges::max(logits);
  std::vector<double> weights(logits.size());
  std::ranges::transform(logits, weights.begin(), [&](double logit) { return std::exp(logit - highest); });
  const double total = std::reduce(weights.begin(), weights.end());

  std::vector<double> logprobs;
  for (const TokenId id : ids) {
    logprobs.push_back(std::log(weights.at(id) / total));
    weights[id] = 0;
  }
  logprobs.push_back(std::log(std::reduce(weights.begin(), weights.end()) / total));
  return logprobs;
}

/// Feeds the model the first id of each step, whatever it would have picked.
json force_answer(Model& model, const Prompt& prompt, const std::vector<std::vector<TokenId>>& step_ids) {
  json steps = json::array();
  GenerationOptions options;
  options.max_tokens = static_cast<int>(step_ids.size());
  options.ignore_stop_tokens = true;
  options.choose_token = [&](std::span<const float> logits) {
    const std::vector<TokenId>& ids = step_ids.at(steps.size());
    steps.push_back({{"ids", ids}, {"logprobs", bucket_logprobs(logits, ids)}});
    return ids.front();
  };
  model.generate(prompt, options);
  return steps;
}

json answer(const std::string& model_name, const json& request) {
  Model model = Model::load(model_name);
  const Preprocessor preprocessor = Preprocessor::load(model_name);

  json cases = json::object();
  for (const auto& [name, question] : request.at("cases").items()) {
    const Prompt prompt = read_prompt(question.at("messages"), request.at("pictures"));
    cases[name] = {{"messages", question.at("messages")},
                   {"prompt_ids", model.prompt_tokens(prompt)},
                   {"tiles", tile_digests(preprocessor, prompt)},
                   {"steps", force_answer(model, prompt, question.at("steps"))}};
  }

  json plans = json::array();
  for (const json& sides : request.at("sizes")) {
    const Size size{sides.at(0), sides.at(1)};
    const ImageCost cost = preprocessor.cost(size);
    plans.push_back({size.width, size.height, cost.tiles, cost.image_tokens});
  }
  return {{"cases", cases}, {"plans", plans}};
}

}  // namespace
}  // namespace fovea

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: fovea_parity MODEL < questions.json (tools/parity.py runs it)\n";
    return 2;
  }
  try {
    std::cout << fovea::answer(argv[1], nlohmann::json::parse(std::cin)) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
