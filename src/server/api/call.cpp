#include "server/api/call.h"

namespace fovea::server {
namespace {

constexpr const char* kJsonType = "application/json; charset=utf-8";

}  // namespace

Field Call::take_body() {
  Field body = Field::parse(std::exchange(exchange.request().body, {}));
  if (!body.is_object()) body.refuse("must be a JSON object");
  return body;
}

void Call::reply(const Json& body) {
  exchange.reply(200, kJsonType, body.text());
}

bool Call::begin_stream() {
  if (std::exchange(is_streaming_, true)) return false;
  exchange.begin_events(service.options.ping);
  return true;
}

void Call::send_event(const Event& event) {
  exchange.write((event.name.empty() ? "" : "event: " + event.name + "\n") + "data: " + event.text() +
                 "\n\n");
}

void Call::fail(const ApiError& error, const Json& body) {
  if (is_streaming_) {
    for (const Event& event : failure_events ? failure_events(error) : Events{body}) send_event(event);
    return;
  }
  if (error.status == 429) exchange.set_header("Retry-After", "1");
  exchange.reply(error.status, kJsonType, body.text());
}

}  // namespace fovea::server
