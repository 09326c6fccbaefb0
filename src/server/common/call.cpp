#include "server/common/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "server/log.h"

namespace fovea::server {
namespace {

constexpr const char* kJsonType = "application/json; charset=utf-8";
constexpr std::size_t kReplyPieceBytes = 1 << 20;
constexpr std::size_t kLongestSalt = 4096;
constexpr std::size_t kMostNoticeBytes = 2048;  // nginx takes 4 KiB of headers
constexpr std::string_view kMoreNotices = " | and more";

/// Python's clients also split lines at Unicode's line breaks, which JSON allows in a string.
std::string ndjson_line(const Json& value) {
  constexpr std::pair<std::string_view, std::string_view> kBreaks[] = {{"\n", " "},
                                                                       {"\r", " "},
                                                                       {"\xC2\x85", "\\u0085"},
                                                                       {"\xE2\x80\xA8", "\\u2028"},
                                                                       {"\xE2\x80\xA9", "\\u2029"}};
  std::string line = value.written();
  for (const auto& [raw, safe] : kBreaks) line = replaced(line, raw, safe);
  return line + '\n';
}

}  // namespace

Service::Service(Model loaded, ApiOptions api_options, std::shared_ptr<Metrics> model_metrics,
                 std::shared_ptr<WorkLimits> limits)
    : model(std::move(loaded)),
      options(std::move(api_options)),
      slots(options.parallel, options.max_queue),
      shared_metrics(std::move(model_metrics)),
      shared_limits(std::move(limits)) {
  metrics.count_load();
}

std::size_t Service::cache_bytes() const {
  const ModelStats stats = model.stats();
  return stats.kv_bytes + stats.tile_cache_bytes;
}

Field take_json_object(Exchange& exchange) {
  Field body = Field::parse(std::exchange(exchange.request().body, {}));
  if (!body.is_object()) body.refuse("must be a JSON object");
  return body;
}

Field Call::take_body() {
  Field body = parsed_body ? *std::exchange(parsed_body, std::nullopt) : take_json_object(exchange);
  if (const Field name = body["model"]; adapter == nullptr && name.is_text())
    adapter = adapter_named(service.model.info(), name.text());
  return body;
}

std::vector<float> Call::adapter_scales(const Field& body) const {
  const ModelInfo& model = service.model.info();
  if (std::vector<float> own = read_lora_field(body, model); !own.empty()) return own;
  if (adapter != nullptr) return scales_for_one(model, *adapter);
  return service.usual_adapter_scales.of(exchange.request().key, model);
}

std::string Call::cache_salt(const Field& body) const {
  return fmt::format("{}:{}", exchange.request().key, body["cache_salt"].short_text(kLongestSalt));
}

void Call::add_notice(const std::string& notice) {
  if (notices_.ends_with(kMoreNotices) || notices_.find(notice) != std::string::npos) return;
  if (notices_.size() > kMostNoticeBytes) {
    notices_ += kMoreNotices;
  } else {
    std::string line = notice.substr(0, kMostNoticeBytes / 2);
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    log_info(line);
    notices_ += (notices_.empty() ? "" : " | ") + line;
  }
  exchange.set_header("Fovea-Notice", notices_);
}

std::string Call::write_all_but_tail(std::string text, const Json& value) {
  value.write([&](std::string_view piece) {
    if (text.size() >= kReplyPieceBytes) {
      throw_if_stopped(exchange.stop());
      if (!is_streaming_ && !has_sent_piece_) exchange.begin_body(kJsonType);
      has_sent_piece_ = true;
      exchange.write(std::exchange(text, {}));
    }
    text += piece;
  });
  return text;
}

void Call::reply(const Json& body) {
  std::string rest = write_all_but_tail("", body);
  if (has_sent_piece_) return exchange.write(std::move(rest));
  exchange.reply(200, kJsonType, std::move(rest));
}

bool Call::begin_stream() {
  if (std::exchange(is_streaming_, true)) return false;
  if (is_ollama(exchange.request())) {  // NDJSON has no comments to ping with
    exchange.set_header("X-Accel-Buffering", "no");
    exchange.begin_body("application/x-ndjson");
  } else {
    exchange.begin_events(service.options.ping);
  }
  return true;
}

void Call::send_event(const Event& event) {
  if (is_ollama(exchange.request())) return exchange.write(ndjson_line(event));
  exchange.write(
      write_all_but_tail((event.name.empty() ? "" : "event: " + event.name + "\n") + "data: ", event) +
      "\n\n");
}

void Call::fail(const ApiError& error) {
  service.metrics.count_reply(error.status);
  if (has_sent_piece_)
    throw ApiError(error);  // half a JSON value may have been sent, so the reply breaks off
  if (!is_streaming_) return send_error(exchange, error);
  const Request& request = exchange.request();
  const Event usual(Json::verbatim(error_body(error, request)), is_anthropic(request) ? "error" : "");
  for (const Event& event : failure_events ? failure_events(error) : Events{usual}) send_event(event);
}

}  // namespace fovea::server
