#include "server/log.h"

#include <fmt/format.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/file_descriptor.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostWaitingLogBytes = 1 << 20;
constexpr std::chrono::seconds kLongestFlush{1};

/// spdlog's own asynchronous logger joins its thread at exit, and so would never end on a full pipe.
class QueuedSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  [[noreturn]] void write_for_ever() {
    std::unique_lock lock(queue_mutex_);
    while (true) {
      changed_.wait(lock, [this] { return !waiting_.empty(); });
      const std::string lines = std::exchange(waiting_, {});
      const std::size_t dropped = std::exchange(dropped_, 0);
      is_writing_ = true;
      lock.unlock();
      write_all(STDERR_FILENO, lines);  // not through stdio, whose lock a stalled write would hold at exit
      if (dropped > 0)
        write_all(STDERR_FILENO, fmt::format("{} lines were dropped, since the log was not read\n", dropped));
      lock.lock();
      is_writing_ = false;
      changed_.notify_all();
    }
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const std::lock_guard lock(queue_mutex_);
    if (waiting_.size() > kMostWaitingLogBytes) {
      ++dropped_;
      return;
    }
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    waiting_.append(line.data(), line.size());
    changed_.notify_all();
  }

  void flush_() override {
    std::unique_lock lock(queue_mutex_);
    changed_.wait_for(lock, kLongestFlush, [this] { return waiting_.empty() && !is_writing_; });
  }

  std::mutex queue_mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  std::size_t dropped_ = 0;
  bool is_writing_ = false;
};

}  // namespace

Log::Log(bool is_on) {
  const auto sink = std::make_shared<QueuedSink>();
  if (is_on) std::thread([sink] { sink->write_for_ever(); }).detach();
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("fovea", sink));
  spdlog::set_pattern("%Y-%m-%d %T.%e %l: %v");
  spdlog::set_level(is_on ? spdlog::level::info : spdlog::level::off);
}

void Log::flush() {
  spdlog::default_logger()->flush();
}

void log_info(std::string_view message) {
  spdlog::info("{}", message);
}

void log_warning(std::string_view message) {
  spdlog::warn("{}", message);
}

}  // namespace fovea::server
