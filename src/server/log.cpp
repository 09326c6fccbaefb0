#include "server/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace fovea::server {

void start_log(bool is_on) {
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("fovea", std::make_shared<spdlog::sinks::stderr_sink_mt>()));
  spdlog::set_pattern("%Y-%m-%d %T.%e %l: %v");
  spdlog::set_level(is_on ? spdlog::level::info : spdlog::level::off);
}

void log_info(std::string_view message) {
  spdlog::info("{}", message);
}

void log_warning(std::string_view message) {
  spdlog::warn("{}", message);
}

void log_exchange(std::string_view peer, std::string_view request_line, int status, bool is_complete,
                  std::chrono::duration<double, std::milli> time) {
  spdlog::info("{} {} {} {:.0f} ms", peer, request_line, is_complete ? std::to_string(status) : "cancelled",
               time.count());
}

}  // namespace fovea::server
