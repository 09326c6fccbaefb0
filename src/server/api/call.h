#pragma once

#include <ctime>
#include <functional>
#include <string>
#include <utility>

#include "base/gate.h"
#include "fovea/model.h"
#include "server/api/field.h"
#include "server/api/json.h"
#include "server/api/metrics.h"
#include "server/api/reply/format.h"
#include "server/api/slots.h"
#include "server/api_error.h"
#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// What all requests share.
struct Service {
  Service(Model loaded, ApiOptions api_options)
      : model(std::move(loaded)),
        options(std::move(api_options)),
        slots(options.parallel, options.max_queue) {}

  const std::string& model_id() const { return options.aliases.front(); }

  Model model;
  const ApiOptions options;
  Slots slots;
  Metrics metrics;
  Gate decoding{1};       ///< a decoded photo can take hundreds of megabytes
  Gate tokenizing{4};     ///< the longest text takes as much
  Gate pdf_rendering{4};  ///< each pass is a child process
  const std::time_t started = std::time(nullptr);
};

/// One request to a route, in terms of JSON and events.
class Call {
 public:
  Call(Service& shared, Exchange& http) : service(shared), exchange(http) {}

  /// The JSON object that was sent. Its text, which may be large, is freed.
  Field take_body();

  void reply(const Json& body);
  /// Sends a stream's headers. Returns false if they have been sent before.
  bool begin_stream();
  /// Any thread may call it, once the stream has begun.
  void send_event(const Event& event);
  /// An HTTP error, or the end of a stream that has begun.
  void fail(const ApiError& error, const Json& body);

  Service& service;
  Exchange& exchange;
  /// If set, how a stream tells of a failure, in place of the error's body.
  std::function<Events(const ApiError&)> failure_events;

 private:
  bool is_streaming_ = false;
};

}  // namespace fovea::server
