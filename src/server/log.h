#pragma once

#include <string_view>

// The server's log, on standard error. Nothing from a request's query, headers or body belongs in it.

namespace fovea::server {

/// A thread of its own does the writing, so a pipe that nobody reads stalls no request. Lines that cannot
/// wait any longer are dropped and counted.
class Log {
 public:
  explicit Log(bool is_on);
  ~Log() { flush(); }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  /// Waits for the lines so far to be written, but at most for a second.
  static void flush();
};

void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace fovea::server
