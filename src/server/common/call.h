#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/gate.h"
#include "fovea/model.h"
#include "server/api_error.h"
#include "server/common/adapter_choice.h"
#include "server/common/field.h"
#include "server/common/json.h"
#include "server/common/metrics.h"
#include "server/common/reply/format.h"
#include "server/common/slots.h"
#include "server/http/exchange.h"
#include "server/media/sources.h"
#include "server/options.h"

namespace fovea::server {

/// Bounds the work that all requests do at once, whatever their models.
struct WorkLimits {
  Gate image_decoding{2};  ///< a photo can take hundreds of megabytes, but one slow file must not block all
  Gate tokenizing{4};      ///< so can the longest text
  Gate pdf_rendering{4};   ///< each render is a child process
  Gate video_opening{4};   ///< so is the reading of a clip's header
};

/// What the requests to one loaded model share.
struct Service {
  Service(Model loaded, ApiOptions api_options,
          std::shared_ptr<Metrics> model_metrics = std::make_shared<Metrics>(),
          std::shared_ptr<WorkLimits> limits = std::make_shared<WorkLimits>());

  const std::string& model_id() const { return options.aliases.front(); }
  /// The KV cache and the tile cache, as they are now.
  std::size_t cache_bytes() const;

  Model model;
  const ApiOptions options;
  Slots slots;
  UsualAdapterScales usual_adapter_scales;
  const std::shared_ptr<Metrics> shared_metrics;    ///< with the model's earlier and later loads
  const std::shared_ptr<WorkLimits> shared_limits;  ///< with other models
  Metrics& metrics = *shared_metrics;
  Gate& image_decoding = shared_limits->image_decoding;
  Gate& tokenizing = shared_limits->tokenizing;
  Gate& pdf_rendering = shared_limits->pdf_rendering;
};

/// The JSON object that was sent. Its text, which may be large, is freed.
Field take_json_object(Exchange& exchange);

/// One request as a route sees it: a JSON body in, and a JSON reply or server-sent events out.
class Call {
 public:
  Call(Service& shared, Exchange& http) : service(shared), exchange(http) {}

  /// The JSON object that was sent. Once only.
  Field take_body();

  /// GenerationOptions::cache_salt: one for each API key and each `cache_salt` of a body.
  std::string cache_salt(const Field& body) const;

  /// Prompt::adapter_scales: those of the body's `lora`, or else of the adapter that the request names as its
  /// model, or else the usual ones.
  std::vector<float> adapter_scales(const Field& body) const;
  /// What a reply calls the model. Call it once the body has been taken.
  const std::string& model_id() const { return adapter != nullptr ? adapter->name : service.model_id(); }

  /// Goes to the Fovea-Notice header and to the log, so it must hold nothing that the client wrote.
  void add_notice(const std::string& notice);

  void reply(const Json& body);
  /// Sends a stream's headers. Returns false if they have been sent before.
  bool begin_stream();
  /// Thread-safe once the stream has begun, except for an event with deferred parts.
  void send_event(const Event& event);
  /// Sends an HTTP error, or an error event if a stream has begun.
  void fail(const ApiError& error);

  Service& service;
  Exchange& exchange;
  std::optional<Field> parsed_body;      ///< if the router had to read it
  const AdapterInfo* adapter = nullptr;  ///< that the request names as its model
  bool only_counts = false;  ///< the prompt is measured and never run, so it may exceed the context
  /// If set, the events that report a failure in a stream, in place of the error's body.
  std::function<Events(const ApiError&)> failure_events;
  /// For a caller in this process: the file that a URL stands for, if the caller has attached it.
  std::function<std::optional<std::string>(std::string_view url, const TakeFile& take)> attachment;

 private:
  /// Sends `text` and then `value` in pieces, and returns the last piece instead of sending it.
  std::string write_all_but_tail(std::string text, const Json& value);

  bool is_streaming_ = false;
  bool has_sent_piece_ = false;
  std::string notices_;
};

}  // namespace fovea::server
