#include "documents/source/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>

#include "base/error.h"

extern char** environ;

namespace fovea::documents {
namespace {

/// posix_spawn cannot set limits, so a shell does and then becomes the program. A lower hard limit stays.
constexpr const char* kLimitingScript =
    R"({ ulimit -c 0; ulimit -t "$1"; ulimit -v "$2"; } 2>/dev/null; shift 2; exec "$@")";
/// Its input is a pipe that only we hold, so it ends its group however we end.
constexpr const char* kGuardScript = "read line; kill -s KILL 0";

/// Stands for /dev/null.
constexpr int kNoStream = -1;

int close_other_descriptors(posix_spawn_file_actions_t& actions) {
#if __GLIBC__ > 2 || (__GLIBC__ == 2 && __GLIBC_MINOR__ >= 34)
  return posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#else
  const long count = std::min(sysconf(_SC_OPEN_MAX), 65536L);
  int error = 0;
  for (int descriptor = STDERR_FILENO + 1; descriptor < count && error == 0; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) == 0) error = posix_spawn_file_actions_addclose(&actions, descriptor);
  }
  return error;
#endif
}

/// A script run by sh. Its whole process group is killed when this is destroyed, unless it has ended.
class ShellProcess {
 public:
  /// Without a `leader`, it starts a group of its own.
  ShellProcess(const char* script, const std::vector<std::string>& arguments, std::array<int, 3> streams,
               const ShellProcess* leader)
      : group_(leader ? leader->id_ : 0) {
    std::vector<const char*> words = {"sh", "-c", script, "sh"};
    for (const std::string& argument : arguments) words.push_back(argument.c_str());
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int stream = 0; stream < 3 && error == 0; ++stream) {
      error = streams[stream] == kNoStream
                  ? posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0)
                  : posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    }
    if (error == 0) error = close_other_descriptors(actions);
    if (error == 0) error = spawn(words, actions);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw Error("cannot start a process: " + std::generic_category().message(error));
    if (!leader) group_ = id_;
  }

  ShellProcess(const ShellProcess&) = delete;

  ~ShellProcess() {
    if (status_) return;
    kill(-group_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  /// As from waitpid, once it has ended. Where SIGCHLD is ignored, it is always that of success.
  std::optional<int> status() {
    int status = 0;
    if (!status_ && waitpid(id_, &status, WNOHANG) != 0) status_ = status;
    return status_;
  }

 private:
  int spawn(const std::vector<const char*>& words, const posix_spawn_file_actions_t& actions) {
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setpgroup(&attributes, group_);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    const int error =
        posix_spawn(&id_, "/bin/sh", &actions, &attributes, const_cast<char* const*>(words.data()), environ);
    posix_spawnattr_destroy(&attributes);
    return error;
  }

  pid_t id_ = 0;
  pid_t group_;
  std::optional<int> status_;
};

/// Adds what has arrived to `text`. At the end of the stream, takes it out of the poll.
void drain(pollfd& stream, std::string& text) {
  if (stream.revents == 0) return;
  std::array<char, 65536> buffer;
  const ssize_t count = read(stream.fd, buffer.data(), buffer.size());
  if (count > 0) text.append(buffer.data(), count);
  if (count == 0 || (count < 0 && errno != EINTR)) stream.fd = -1;
}

ChildResult watch_child(ShellProcess& child, std::array<pollfd, 2> streams, const ChildLimits& limits,
                        const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kKeptAtEachEnd = 4096;
  ChildResult result;
  Clock::duration spent{};
  for (Clock::time_point last = Clock::now();;) {
    const bool is_writing = streams[0].fd >= 0 || streams[1].fd >= 0;
    const std::optional<int> status = is_writing ? std::nullopt : child.status();
    throw_if_stopped(stop);
    if (status) {
      result.end = WIFSIGNALED(*status) ? ChildResult::End::signalled : ChildResult::End::exited;
      result.code = WIFSIGNALED(*status) ? WTERMSIG(*status) : WEXITSTATUS(*status);
      return result;
    }
    if (spent >= limits.time) return {.end = ChildResult::End::out_of_time};

    if (poll(streams.data(), streams.size(), is_writing ? 20 : 1) > 0) {
      drain(streams[0], result.output);
      drain(streams[1], result.messages);
    }
    if (result.output.size() > limits.output) return {.end = ChildResult::End::too_much_output};
    if (result.messages.size() > 2 * kKeptAtEachEnd) {
      result.messages.erase(kKeptAtEachEnd, result.messages.size() - 2 * kKeptAtEachEnd);
    }
    // Time that we spend suspended, as by Ctrl-Z, is not the child's.
    const Clock::time_point now = Clock::now();
    spent += std::min<Clock::duration>(now - std::exchange(last, now), std::chrono::seconds(1));
  }
}

/// A service manager signals all of our processes at once, and the child may be the first to notice.
void await_stop_request(const std::stop_token& stop) {
  for (int tries = 0; tries < 25; ++tries) {
    poll(nullptr, 0, 10);
    throw_if_stopped(stop);
  }
}

}  // namespace

ChildResult run_child(const std::vector<std::string>& command, const OpenFile& input,
                      const ChildLimits& limits, const std::stop_token& stop) {
  throw_if_stopped(stop);
  const auto [guard_input, lifeline] = OpenFile::pipe();
  const ShellProcess guard(kGuardScript, {}, {guard_input.descriptor(), kNoStream, kNoStream}, nullptr);

  // A second more of the processor, so that it is the clock that ends a busy child, with the right cause.
  std::vector<std::string> arguments = {fmt::to_string(limits.time.count() + 1),
                                        fmt::to_string(limits.memory / 1024)};
  arguments.insert(arguments.end(), command.begin(), command.end());
  auto [output, output_end] = OpenFile::pipe();
  auto [messages, messages_end] = OpenFile::pipe();
  ShellProcess child(kLimitingScript, arguments,
                     {input.descriptor(), output_end.descriptor(), messages_end.descriptor()}, &guard);
  output_end.close();
  messages_end.close();

  ChildResult result = watch_child(
      child, {{{output.descriptor(), POLLIN, 0}, {messages.descriptor(), POLLIN, 0}}}, limits, stop);
  if (result.end == ChildResult::End::signalled && (result.code == SIGINT || result.code == SIGTERM)) {
    await_stop_request(stop);
  }
  return result;
}

}  // namespace fovea::documents
