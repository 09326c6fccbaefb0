#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

namespace fovea {

struct DownloadProgress {
  std::string file;
  std::uint64_t done_bytes = 0;
  std::uint64_t total_bytes = 0;
};

struct DownloadOptions {
  /// Called on the calling thread as bytes arrive, and last with done_bytes == total_bytes.
  std::function<void(const DownloadProgress&)> on_progress;
  std::stop_token stop;
  /// Called on the calling thread with a line for the user, as before a long wait for the Hub.
  std::function<void(const std::string&)> on_notice;

  bool offline = false;  ///< use cached files only, as HF_HUB_OFFLINE=1 also asks
  std::string token;     ///< for gated and private models; empty takes HF_TOKEN or the saved login
  std::string endpoint;  ///< the Hub or a mirror of it; empty takes HF_ENDPOINT or the public Hub
};

}  // namespace fovea
