#include "server/server.h"

#include <atomic>
#include <csignal>

#include "server/api_error.h"
#include "server/guard.h"
#include "server/http/http_server.h"
#include "server/log.h"
#include "server/web/web_page.h"

namespace fovea::server {

void serve(const ServerOptions& options, const std::function<Handler(const std::stop_token&)>& load) {
  const Log log(options.log);
  Handler routes;
  std::atomic<bool> is_loaded = false;
  std::atomic<bool> is_interrupted = false;
  std::stop_source loading;

  HttpServer server(options.http);
  const auto filter =
      [&, guard = AccessGuard(options.access, server.is_on_tcp())](Exchange& exchange) -> Handler {
    const std::string sent_path = exchange.request().path;
    if (!guard.admit(exchange)) return nullptr;
    if (options.web_page) {
      if (Handler page = web_page_handler(exchange.request(), sent_path)) return page;
    }
    if (!is_loaded) throw ApiError(503, "Loading model");
    return std::ref(routes);
  };
  server.start(filter, [&](int signal) {
    is_interrupted = signal == SIGINT;
    loading.request_stop();
  });
  log_info("listening on " + server.address() + options.access.path_prefix);
  if (server.is_on_network() && options.access.keys.empty()) {
    log_warning("anyone who can reach this address can use the model; set --api-key");
  }

  Log::flush();  // loading writes to standard error too
  try {
    routes = load(loading.get_token());
    is_loaded = true;
    log_info("ready");
  } catch (const Cancelled&) {  // by a signal, which has closed the port
  }
  server.wait();
  if (is_interrupted) throw Cancelled();
}

}  // namespace fovea::server
