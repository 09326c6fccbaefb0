#include <fmt/core.h>

#include <bit>

#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/normalize.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

constexpr std::int64_t kMostValuesInReply = 1LL << 25;  // about 400 MB of JSON

struct Embeddings {
  std::vector<Rows> of_inputs;
  int prompt_tokens = 0;
};

std::string base64(std::span<const float> values) {
  static_assert(std::endian::native == std::endian::little);
  return encode_base64({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

Field take_embedding_body(Call& call) {
  if (!call.service.options.embeddings)
    throw ApiError(501, "start the server with --embeddings for this route");
  return call.take_body();
}

Embeddings embed(Call& call, const Field& body) {
  const ApiOptions& options = call.service.options;
  const int width = call.service.model.info().embedding_width;
  if (const Field dimensions = body["dimensions"]; dimensions && dimensions.integer(1) != width)
    dimensions.refuse(fmt::format("must be {}, the model's width", width));
  const int norm = body["embd_normalize"] ? body["embd_normalize"].integer(kNoNorm) : kEuclideanNorm;
  const bool use_cache = body["cache_prompt"].flag_or(options.defaults.use_cache);
  const std::string cache_salt = call.cache_salt(body);
  const Field input = body.first_of({"content", "input"});
  if (input && body["messages"]) input.refuse("cannot be sent together with messages");

  InferenceJob job(call);
  PromptReader reader(call, body);
  job.accept(body["messages"] ? std::vector{reader.chat(Ending::closed_message)} : reader.raw_prompts(input));
  const bool is_pooled = options.pooling != Pooling::none;
  if (!is_pooled && job.prompt_tokens() > kMostValuesInReply / width)
    input.refuse(fmt::format("may have {} tokens in all without pooling", kMostValuesInReply / width));
  if (!is_pooled) call.exchange.reserve_request_bytes(sizeof(float) * job.prompt_tokens() * width);

  Embeddings embeddings{job.hidden_states(options.pooling, use_cache, cache_salt), job.prompt_tokens()};
  if (is_pooled) {
    for (Rows& rows : embeddings.of_inputs) normalize(rows.values, norm);
  }
  return embeddings;
}

}  // namespace

void post_openai_embeddings(Call& call) {
  const Field body = take_embedding_body(call);
  if (call.service.options.pooling == Pooling::none)
    throw ApiError(400,
                   "this route needs a --pooling other than none; /embeddings gives a row for each token");
  const std::string format = body["encoding_format"].one_of({"float", "base64"}, "float");

  const auto [of_inputs, tokens] = embed(call, body);
  Json data = Json::array();
  for (int index = 0; const Rows& rows : of_inputs) {
    const Json vector = format == "base64" ? Json(base64(rows.values)) : Json::array_of(rows.values);
    data.push(Json::object({{"object", "embedding"}, {"index", index++}, {"embedding", vector}}));
  }
  call.reply(Json::object({{"object", "list"},
                           {"model", call.model_id()},
                           {"usage", Json::object({{"prompt_tokens", tokens}, {"total_tokens", tokens}})},
                           {"data", data}}));
}

void post_native_embeddings(Call& call) {
  const Embeddings embeddings = embed(call, take_embedding_body(call));
  Json results = Json::array();
  for (int index = 0; const Rows& rows : embeddings.of_inputs) {
    const Json vectors = Json::deferred([&rows](const Json::Sink& sink) {
      sink("[");
      for (int row = 0; row < rows.count(); ++row)
        sink((row > 0 ? "," : "") + Json::array_of(rows.row(row)).text());
      sink("]");
    });
    results.push(Json::object({{"index", index++}, {"embedding", vectors}}));
  }
  call.reply(results);
}

}  // namespace fovea::server
