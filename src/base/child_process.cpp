#include "base/child_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "base/child_limits.h"
#include "base/error.h"
#include "base/named_file.h"
#include "base/strings.h"

namespace fovea {
namespace {

/// Of the program or the shared library that this code is part of.
std::filesystem::path own_folder() {
  static constexpr char kInThisModule = 0;
  Dl_info symbol{};
  link_map* module = nullptr;
  dladdr1(&kInThisModule, &symbol, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  std::error_code unknown;
  return (is_library ? std::filesystem::canonical(module->l_name, unknown)
                     : std::filesystem::read_symlink("/proc/self/exe", unknown))
      .parent_path();
}

/// A bare name is looked up in PATH.
std::string path_of(const ChildProgram& program) {
  if (std::string chosen = environment_variable(program.variable); !chosen.empty()) return chosen;
  const std::filesystem::path folder = own_folder();
  for (const std::filesystem::path& path :
       {folder / program.name, folder / FOVEA_PROGRAMS_FROM_LIBRARY / program.name}) {
    if (path.is_absolute() && access(path.c_str(), X_OK) == 0) return path;
  }
  return program.name;
}

/// Takes the result and the ends of pipe2 or socketpair.
std::pair<FileDescriptor, FileDescriptor> adopt_ends(int result, const std::array<int, 2>& ends,
                                                     std::string_view name) {
  if (result != 0) fail_on_file("make", name);
  const FileDescriptor first(ends[0]);
  const FileDescriptor second(ends[1]);
  return {above_standard_streams(first, "make", name), above_standard_streams(second, "make", name)};
}

/// In a process group of its own, with an empty environment. Returns an error number, or 0.
int spawn_apart(pid_t& id, std::span<char* const> words, const posix_spawn_file_actions_t& actions) {
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  char* environment[] = {nullptr};
  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environment);
  posix_spawnattr_destroy(&attributes);
  return error;
}

/// Element n is a copy of the child's descriptor n. All are numbered above those, so that putting one in
/// its place overwrites no other.
std::vector<FileDescriptor> copies_for_child(const std::map<int, int>& descriptors) {
  const int count = std::max(descriptors.empty() ? 0 : descriptors.rbegin()->first, STDERR_FILENO) + 1;
  std::vector<FileDescriptor> copies(count);
  for (const auto& [theirs, ours] : descriptors) {
    copies[theirs] = FileDescriptor(fcntl(ours, F_DUPFD_CLOEXEC, count));
    if (!copies[theirs]) fail_on_file("copy", "a file descriptor");
  }
  return copies;
}

[[noreturn]] void fail_as_out_of_time(const ChildProgram& program, std::chrono::seconds limit) {
  fail("{} ran out of time (its limit is {} s)", program.title, limit.count());
}

}  // namespace

ChildProcess::ChildProcess(const ChildProgram& program, std::vector<std::string> arguments,
                           const std::map<int, int>& descriptors) {
  std::string path = path_of(program);
  std::vector<char*> words = {path.data()};
  for (std::string& word : arguments) words.push_back(word.data());
  words.push_back(nullptr);
  const std::vector<FileDescriptor> copies = copies_for_child(descriptors);
  const int count = static_cast<int>(copies.size());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = 0;
  for (int number = 0; number < count && error == 0; ++number) {
    error = copies[number] ? posix_spawn_file_actions_adddup2(&actions, copies[number].get(), number)
                           : posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0);
  }
  if (error == 0) error = posix_spawn_file_actions_addclosefrom_np(&actions, count);
  if (error == 0) error = spawn_apart(id_, words, actions);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) fail("cannot find {}, {}", path, program.if_missing);
  if (error != 0) fail("cannot start {}: {}", path, std::generic_category().message(error));
}

int ChildProcess::end() {
  if (status_) return *status_;
  kill(-id_, SIGKILL);
  status_ = 0;
  // The whole group, since a container's first process inherits the child's children.
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-id_, &status, 0)) > 0 || errno == EINTR;) {
    if (ended == id_) status_ = status;
  }
  return *status_;
}

std::size_t ReplyReader::read_some(std::span<std::uint8_t> buffer) {
  for (;;) {
    // Time that we spend suspended, as by Ctrl-Z, is not the child's.
    const Clock::time_point now = Clock::now();
    spent_ += std::min<Clock::duration>(now - std::exchange(last_, now), std::chrono::seconds(1));
    throw_if_stopped(stop_);
    if (spent_ >= time_limit_) fail_as_out_of_time(program_, time_limit_);
    if (pollfd arrival{pipe_.get(), POLLIN, 0}; poll(&arrival, 1, 20) <= 0) continue;
    const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (errno != EINTR) return 0;
  }
}

void fail_as_dead(const ChildProgram& program, int status, const ChildLimits& limits) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU) fail_as_out_of_time(program, limits.time);
  if (WIFSIGNALED(status)) fail("{} crashed (signal {})", program.title, WTERMSIG(status));
  if (WEXITSTATUS(status) == kOutOfMemoryStatus)
    fail("{} ran out of memory (its limit is {} MiB)", program.title, limits.memory >> 20);
  fail("{} failed (status {}); is {} of the same release as fovea?", program.title, WEXITSTATUS(status),
       program.name);
}

std::pair<FileDescriptor, FileDescriptor> make_pipe() {
  std::array<int, 2> ends{};
  return adopt_ends(pipe2(ends.data(), O_CLOEXEC), ends, "a pipe");
}

std::pair<FileDescriptor, FileDescriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  return adopt_ends(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), ends, "a socket");
}

}  // namespace fovea
