#include "channel.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <list>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/mapped_file.h"
#include "base/strings.h"
#include "errors.h"
#include "fovea/io.h"

namespace fovea::python {
namespace {

struct Worker {
  std::shared_ptr<Channel> channel;
  std::atomic<bool> has_ended = false;
  std::jthread thread;
};

struct Workers {
  std::list<Worker> all;
  bool is_shut_down = false;
};

Workers& workers() {
  static Workers& state = *new Workers;  // never freed: a forked child has none of the threads to join
  return state;
}

void run(Work work, Worker& worker) {
  Json outcome;
  const char* kind = "result";
  try {
    outcome = work(*worker.channel);
  } catch (const std::exception& error) {
    kind = "error";
    outcome = error_json(error);
  }
  work = nullptr;  // so that a model which Python closes next is freed at once
  worker.has_ended = true;
  worker.channel->post(kind, outcome);
}

}  // namespace

std::string contents_of(File file, const std::stop_token& stop, const server::TakeFile& take) {
  if (auto* bytes = std::get_if<std::string>(&file)) return std::move(*bytes);
  const std::string& place = std::get<std::filesystem::path>(file).native();
  if (is_http_url(place)) {
    return fetch(place, {.allow_private_addresses = true,
                         .max_bytes = std::size_t{256} << 20,
                         .timeout = std::chrono::seconds(120),
                         .stop = stop});
  }
  const bool is_readable = is_file(place) && access(place.c_str(), R_OK) == 0;
  return take && is_readable && take(open_regular_file(place)) ? "" : read_file(place);
}

Channel::Channel() : wake_(eventfd(0, EFD_CLOEXEC)) {
  if (!wake_) throw std::system_error(errno, std::generic_category(), "cannot start a call");
}

void Channel::post(const char* kind, const Json& value) {
  std::string event = Json::array({kind, value}).written();
  {
    const std::lock_guard lock(mutex_);
    events_.push_back(std::move(event));
  }
  eventfd_write(wake_.get(), 1);
}

void Channel::post_progress(const std::string& label, double done, double total, const char* unit) {
  post("progress", Json::array({label, done, total, unit}));
}

std::optional<File> Channel::next_file() {
  post("need", Json());
  std::unique_lock lock(mutex_);
  if (!given_.wait(lock, stop(), [this] { return !files_.empty(); })) throw Cancelled();
  std::optional<File> file = std::move(files_.front());
  files_.pop_front();
  return file;
}

std::vector<std::string> Channel::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(events_, {});
}

void Channel::give(std::optional<File> file) {
  const std::lock_guard lock(mutex_);
  files_.push_back(std::move(file));
  given_.notify_all();
}

std::shared_ptr<Channel> start(Work work) {
  if (workers().is_shut_down) fail("Python is exiting");
  workers().all.remove_if([](const Worker& worker) { return worker.has_ended.load(); });
  std::list<Worker> added(1);
  Worker& worker = added.front();
  worker.channel = std::make_shared<Channel>();
  worker.thread = std::jthread(run, std::move(work), std::ref(worker));
  workers().all.splice(workers().all.end(), added);
  return worker.channel;
}

void shut_down() {
  workers().is_shut_down = true;
  for (Worker& worker : workers().all) worker.channel->cancel();
  workers().all.clear();
}

}  // namespace fovea::python
