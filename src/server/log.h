#pragma once

#include <chrono>
#include <string_view>

// The server's log, on standard error. Nothing from a request's query, headers or body belongs in it.

namespace fovea::server {

void start_log(bool is_on);

void log_info(std::string_view message);
void log_warning(std::string_view message);

/// `status` is 0 if no reply began.
void log_exchange(std::string_view peer, std::string_view request_line, int status, bool is_complete,
                  std::chrono::duration<double, std::milli> time);

}  // namespace fovea::server
