#include "server/router/router_call.h"

#include <utility>

#include "server/log.h"

namespace fovea::server {
namespace {

/// The error to send, if `route` failed and its client is still there. Any other outcome is counted.
std::optional<ApiError> failure_of(const std::function<void()>& route, Metrics& metrics) {
  try {
    route();
    return std::nullopt;
  } catch (const Cancelled&) {
    metrics.count_cancellation();
    return std::nullopt;
  } catch (const ApiError& error) {
    return error;
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    const int status = own != nullptr && is_bad_input(*own) ? 400 : 500;
    if (status == 500) log_warning("a request failed: " + client_message(error));
    return ApiError(status, client_message(error));
  }
}

}  // namespace

const Field& RouterCall::body() {
  if (!body_) body_ = take_json_object(exchange);
  return *body_;
}

std::string RouterCall::query(const std::string& name) const {
  const Fields& fields = exchange.request().query;
  return fields.contains(name) ? fields.at(name) : "";
}

std::string RouterCall::model_name() {
  if (router.options() == nullptr) return "";
  const bool has_body = exchange.request().method == "POST";
  const std::string name = has_body ? body()["model"].short_text(kLongestModelName) : "";
  return name.empty() ? query("model") : name;
}

void RouterCall::answer_with(ModelChoice choice, const std::function<void(Call&)>& route) {
  if (const std::string word = query("autoload"); !word.empty() && !choice.autoload)
    choice.autoload = word == "true" || word == "1";
  const std::shared_ptr<Service> service = router.acquire(choice, exchange.stop());
  has_model_ = true;
  Call call(*service, exchange);
  call.adapter = adapter_named(service->model.info(), choice.name);
  call.parsed_body = std::exchange(body_, std::nullopt);
  const auto counted = [&] {
    route(call);
    service->metrics.count_reply(200);
  };
  if (const std::optional<ApiError> error = failure_of(counted, service->metrics)) call.fail(*error);
}

void RouterCall::reply(const Json& body) {
  exchange.reply(200, "application/json; charset=utf-8", body.text());
}

void RouterCall::answer(const std::function<void()>& route) {
  const auto counted = [&] {
    route();
    if (!has_model_) router.metrics().count_reply(200);
  };
  const std::optional<ApiError> error = failure_of(counted, router.metrics());
  if (!error) return;
  if (has_model_) throw ApiError(*error);  // Call::fail could not send it, so the reply breaks off
  router.metrics().count_reply(error->status);
  send_error(exchange, *error);
}

}  // namespace fovea::server
