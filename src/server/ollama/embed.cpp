#include <fmt/core.h>

#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/normalize.h"
#include "server/ollama/ollama.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostOllamaInputs = 2048;

struct OllamaVectors {
  std::vector<Rows> of_inputs;
  int prompt_tokens = 0;
};

/// A text, or an object with a `text`, an `image` or both.
NamedPrompt read_embed_input(const Field& input, PromptReader& reader) {
  Message message{.role = "user"};
  if (input.is_object()) {
    refuse_stray_images(input, "image");
    refuse_unless(input["audio"], "null", "the models read text and images");
    if (input["image"]) message.parts = reader.images(input["image"]);
    if (input["text"] || !input["image"]) message.parts.emplace_back(input["text"].text());
  } else {
    message.parts.emplace_back(input.text());
  }
  return reader.finish({.messages = {std::move(message)}, .raw = true}, input);
}

/// Only a text without an image can be cut.
void cut_to_context(NamedPrompt& input, Call& call) {
  std::vector<Part>& parts = input.prompt.messages.front().parts;
  const auto* text = std::get_if<std::string>(&parts.front());
  const Model& model = call.service.model;
  const int context = model.info().context;
  if (text == nullptr || std::ssize(*text) < context / 2) return;
  const Gate::Permit permit(call.service.tokenizing, call.exchange.stop());
  std::vector<TokenId> tokens;
  blaming_prompt(model, input.prompt, input.field, [&] { tokens = model.prompt_tokens(input.prompt); });
  if (std::ssize(tokens) <= context) return;
  parts = {std::vector(tokens.begin(), tokens.begin() + context)};
  call.add_notice(fmt::format("{} is cut to the context of {} tokens (truncate)", input.field, context));
}

/// A request without an input only loads the model.
OllamaVectors embed_as_ollama(Call& call, const Field& body, const Field& input, bool truncates) {
  const ApiOptions& options = call.service.options;
  note_idle_options(body["options"], call);
  if (!input || input.equals(R"("")") || input.equals("[]")) return {};
  InferenceJob job(call);
  PromptReader reader(call, body);
  std::vector<NamedPrompt> prompts;
  for (const Field& item : input.is_array() ? input.items(kMostOllamaInputs) : std::vector{input}) {
    prompts.push_back(read_embed_input(item, reader));
    if (truncates) cut_to_context(prompts.back(), call);
  }
  job.accept(std::move(prompts));
  const Pooling pooling = options.pooling == Pooling::none ? Pooling::mean : options.pooling;
  const bool use_cache = body["cache_prompt"].flag_or(options.defaults.use_cache);
  return {job.hidden_states(pooling, use_cache, call.cache_salt(body)), job.prompt_tokens()};
}

}  // namespace

void post_ollama_embed(RouterCall& call) {
  answer_as_ollama(call, [](Call& served, const OllamaReceipt& receipt) {
    const Field body = served.take_body();
    const int width = served.service.model.info().embedding_width;
    const int dimensions = body["dimensions"] ? body["dimensions"].integer(0, width) : 0;
    auto [of_inputs, tokens] = embed_as_ollama(served, body, body["input"], body["truncate"].flag_or(true));
    Json vectors = Json::array();
    for (Rows& rows : of_inputs) {
      if (dimensions > 0) rows.values.resize(dimensions);
      normalize(rows.values, kEuclideanNorm);
      vectors.push(Json::array_of(rows.values));
    }
    served.reply(receipt.sign(Json::object({{"embeddings", vectors}, {"prompt_eval_count", tokens}})));
  });
}

void post_ollama_embeddings(RouterCall& call) {
  answer_as_ollama(call, [](Call& served, const OllamaReceipt& /*receipt*/) {
    const Field body = served.take_body();
    const Field prompt = body["prompt"];
    if (prompt && !prompt.is_text()) prompt.refuse("must be a string; /api/embed takes several");
    const std::vector<Rows> rows = embed_as_ollama(served, body, prompt, /*truncates=*/false).of_inputs;
    served.reply(
        Json::object({{"embedding", rows.empty() ? Json::array() : Json::array_of(rows.front().values)}}));
  });
}

}  // namespace fovea::server
