#include "image/vips_runtime.h"

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <string_view>

#include "base/error.h"

namespace fovea {
namespace {

thread_local bool jpeg_has_warned = false;

/// Prints nothing. The JPEG loader counts its warnings as its image is freed, on that thread.
void note_warning(const gchar* /*domain*/, GLogLevelFlags /*level*/, const gchar* text, gpointer /*user*/) {
  if (std::string_view(text).starts_with("read gave ")) jpeg_has_warned = true;
}

struct Runtime {
  Runtime() {
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, note_warning, nullptr);
    if (VIPS_INIT("fovea") != 0) fail("libvips could not start");
    // A cached operation would outlive the bytes that it reads.
    vips_cache_set_max(0);
  }

  std::shared_mutex users;
  std::mutex entrance;  ///< held while waiting for `users`, so that a stream of sharers starves nobody
};

template <typename Lock>
Lock enter(Runtime& runtime) {
  const std::lock_guard queue(runtime.entrance);
  return Lock(runtime.users);
}

Runtime& runtime() {
  static Runtime instance;
  return instance;
}

/// The first line, without the "module: " before it. It may quote the file, so only plain text is kept.
std::string first_message(std::string_view log) {
  constexpr std::size_t kLongest = 120;
  std::string_view line = log.substr(0, log.find('\n'));
  if (const std::size_t colon = line.find(": "); colon != std::string_view::npos)
    line.remove_prefix(colon + 2);
  std::string message(line.substr(0, kLongest));
  std::erase_if(message, [](char c) { return c < ' ' || c > '~'; });
  return message;
}

}  // namespace

bool run_with_vips(const std::function<void()>& work) {
  const auto lock = enter<std::shared_lock<std::shared_mutex>>(runtime());
  jpeg_has_warned = false;
  work();
  return jpeg_has_warned;
}

std::string run_alone_with_vips(const std::function<void()>& work) {
  const auto lock = enter<std::unique_lock<std::shared_mutex>>(runtime());
  vips_error_clear();
  work();
  return first_message(vips_error_buffer());
}

}  // namespace fovea
