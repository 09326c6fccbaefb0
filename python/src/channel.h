#pragma once

// The native side of the Python package. Each call runs on a thread of its own, which never touches Python,
// and reports through a Channel. Python waits by reading the channel's descriptor, so it holds no GIL
// meanwhile, and Ctrl-C interrupts it.

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/file_descriptor.h"
#include "server/common/json.h"
#include "server/media/sources.h"

namespace fovea::python {

using server::Json;

/// A file's contents, or its path or URL.
using File = std::variant<std::string, std::filesystem::path>;

/// Empty if `take` takes the file on disk instead.
std::string contents_of(File file, const std::stop_token& stop, const server::TakeFile& take = {});

/// Any thread may use it.
class Channel {
 public:
  Channel();

  // For the call.
  /// An event is the JSON array [kind, value].
  void post(const char* kind, const Json& value);
  void post_progress(const std::string& label, double done, double total, const char* unit);
  /// Posts "need", and waits for `give`.
  std::optional<File> next_file();
  std::stop_token stop() const { return stop_.get_token(); }

  // For Python.
  /// An eventfd, which is readable once an event has been posted.
  int descriptor() const { return wake_.get(); }
  std::vector<std::string> take();
  void give(std::optional<File> file);
  void cancel() { stop_.request_stop(); }

 private:
  FileDescriptor wake_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any given_;
  std::vector<std::string> events_;
  std::deque<std::optional<File>> files_;
};

using Work = std::function<Json(Channel&)>;

// The GIL must be held for these two.
/// Runs `work` on a new thread. Its last event is "result" or "error".
std::shared_ptr<Channel> start(Work work);
/// Cancels every call and waits for it, since none may run while the process exits.
void shut_down();

}  // namespace fovea::python
