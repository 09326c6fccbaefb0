#include "server/server.h"

#include <memory>

#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/log.h"

namespace fovea::server {
namespace {

struct Route {
  std::string_view method;
  std::string_view path;
  void (*answer)(Call&);
};

void get_openapi(Call& call) {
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

void dispatch(Call& call) {
  const Request& request = call.exchange.request();
  if (request.method == "POST" && request.path.starts_with("/slots/"))
    throw ApiError(501, "slots cannot be saved, restored or erased");
  std::string allowed;
  for (const Route& route : kRoutes) {
    if (!leads_to(route, request.path)) continue;
    if (route.method == request.method) return route.answer(call);
    allowed.append(allowed.empty() ? "" : ", ").append(route.method);
  }
  if (allowed.empty()) throw ApiError(404, "File Not Found");
  call.exchange.set_header("Allow", allowed);
  throw ApiError(405, request.path + " takes " + allowed);
}

void answer_request(Call& call) {
  try {
    dispatch(call);
    call.service.metrics.count_reply(200);
  } catch (const Cancelled&) {
    call.service.metrics.count_cancellation();
  } catch (const ApiError& error) {
    call.fail(error);
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    const int status = own != nullptr && is_bad_input(*own) ? 400 : 500;
    if (status == 500) log_warning("a request failed: " + client_message(error));
    call.fail({status, client_message(error)});
  }
}

}  // namespace

Handler make_routes(Model model, ApiOptions options) {
  return [service = std::make_shared<Service>(std::move(model), std::move(options))](Exchange& exchange) {
    Call call(*service, exchange);
    answer_request(call);
  };
}

}  // namespace fovea::server
