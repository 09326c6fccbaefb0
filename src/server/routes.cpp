#include "server/server.h"

#include <memory>
#include <variant>

#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/log.h"
#include "server/router/model_pool.h"
#include "server/router/single_model.h"

namespace fovea::server {
namespace {

/// A route that takes a Call gets the model that the request names.
using ModelRoute = void (*)(Call&);
using RouterRoute = void (*)(RouterCall&);

struct Route {
  std::string_view method;
  std::string_view path;
  std::variant<ModelRoute, RouterRoute> answer;
};

void get_openapi(RouterCall& call) {
  call.reply(Json::verbatim(
#include "openapi.json.inc"
      ));
}

// A test checks this table against openapi.json.
constexpr Route kRoutes[] = {
    {"POST", "/v1/chat/completions", post_chat_completion},
    {"POST", "/chat/completions", post_chat_completion},
    {"POST", "/v1/responses", post_response},
    {"POST", "/responses", post_response},
    {"POST", "/v1/responses/input_tokens", post_input_tokens},
    {"POST", "/v1/messages", post_message},
    {"POST", "/v1/messages/count_tokens", post_count_tokens},
    {"POST", "/v1/completions", post_text_completion},
    {"POST", "/completion", post_native_completion},
    {"POST", "/completions", post_native_completion},
    {"POST", "/v1/embeddings", post_openai_embeddings},
    {"POST", "/embeddings", post_native_embeddings},
    {"POST", "/embedding", post_native_embeddings},
    {"POST", "/api/chat", post_ollama_chat},
    {"POST", "/api/generate", post_ollama_generate},
    {"POST", "/api/embed", post_ollama_embed},
    {"POST", "/api/embeddings", post_ollama_embeddings},
    {"POST", "/api/show", post_ollama_show},
    {"POST", "/api/pull", post_ollama_pull},
    {"GET", "/api/tags", get_ollama_tags},
    {"GET", "/api/ps", get_ollama_ps},
    {"GET", "/api/version", get_ollama_version},
    {"POST", "/v1/ocr", post_ocr},
    {"POST", "/v1/inspect", post_inspect},
    {"POST", "/tokenize", post_tokenize},
    {"POST", "/detokenize", post_detokenize},
    {"POST", "/apply-template", post_apply_template},
    {"GET", "/health", get_health},
    {"GET", "/v1/health", get_health},
    {"GET", "/v1/models", get_models},
    {"GET", "/models", get_models},
    {"GET", "/v1/models/{id}", get_model},
    {"POST", "/models/load", post_load_model},
    {"POST", "/models/unload", post_unload_model},
    {"GET", "/lora-adapters", get_lora_adapters},
    {"POST", "/lora-adapters", post_lora_adapters},
    {"GET", "/props", get_props},
    {"GET", "/slots", get_slots},
    {"GET", "/metrics", get_metrics},
    {"GET", "/openapi.json", get_openapi},
};

/// A final {name} stands for all the rest, since a model's id may hold slashes.
bool leads_to(const Route& route, std::string_view path) {
  const std::size_t name = route.path.find('{');
  return name == std::string_view::npos ? path == route.path : path.starts_with(route.path.substr(0, name));
}

void follow_route(const Route& route, RouterCall& call) {
  if (const auto* answer = std::get_if<RouterRoute>(&route.answer)) return (*answer)(call);
  call.answer_with({.name = call.model_name()}, std::get<ModelRoute>(route.answer));
}

void dispatch(RouterCall& call) {
  const Request& request = call.exchange.request();
  if (request.method == "POST" && request.path.starts_with("/slots/"))
    throw ApiError(501, "slots cannot be saved, restored or erased");
  refuse_ollama_management(request.path);
  if (request.path == "/v1/files")
    throw ApiError(404,
                   "the server stores no files: send a document in the request that reads it, as base64");
  // Ollama's clients probe it. The web page, if it is on, has answered already.
  if (request.method == "GET" && request.path == "/")
    return call.exchange.reply(200, "text/plain; charset=utf-8", "Ollama is running");
  std::string allowed;
  for (const Route& route : kRoutes) {
    if (!leads_to(route, request.path)) continue;
    if (route.method == request.method) return follow_route(route, call);
    allowed.append(allowed.empty() ? "" : ", ").append(route.method);
  }
  if (allowed.empty()) throw ApiError(404, "File Not Found");
  call.exchange.set_header("Allow", allowed);
  throw ApiError(405, request.path + " takes " + allowed);
}

Handler routes_of(const std::shared_ptr<Router>& router) {
  return [router](Exchange& exchange) {
    RouterCall call(*router, exchange);
    call.answer([&] { dispatch(call); });
  };
}

}  // namespace

Handler make_routes(Model model, ApiOptions options) {
  return routes_of(std::make_shared<SingleModel>(std::move(model), std::move(options)));
}

Handler make_router_routes(RouterOptions router, ApiOptions options) {
  const auto pool = std::make_shared<ModelPool>(std::move(router), std::move(options));
  const std::size_t count = pool->models().size();
  if (count == 0)
    log_warning("there is no model yet; download one with fovea pull, or use -m or --models-dir");
  if (count > 0) log_info("models to load on demand: " + std::to_string(count));
  return routes_of(pool);
}

}  // namespace fovea::server
