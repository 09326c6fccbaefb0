#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file_descriptor.h"

// Untrusted PDFs and videos are parsed by programs of their own. This is how fovea finds, starts and reads
// them. Errors name the cause only.

namespace fovea {

/// It is looked for at its variable, beside the program or library that holds this code, and then on PATH.
struct ChildProgram {
  const char* name;
  const char* variable;
  std::string_view title;       ///< as in "the PDF renderer"
  std::string_view if_missing;  ///< follows "cannot find NAME, "
};

struct ChildLimits {
  std::chrono::seconds time;  ///< for one reply
  std::size_t memory = 0;
};

/// It inherits no environment variables and no other descriptors than those given, gets no signals from the
/// terminal, and ends with this object.
class ChildProcess {
 public:
  /// `descriptors` has ours by the numbers that they get. Any standard stream not among them is /dev/null.
  ChildProcess(const ChildProgram& program, std::vector<std::string> arguments,
               const std::map<int, int>& descriptors);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess() { end(); }

  /// Kills it and its own children, and returns its status as from waitpid.
  int end();

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// Reads one reply of a child, within a time limit. The arguments must outlive it.
class ReplyReader {
 public:
  ReplyReader(const ChildProgram& program, const FileDescriptor& pipe, std::chrono::seconds time_limit,
              const std::stop_token& stop)
      : program_(program), pipe_(pipe), time_limit_(time_limit), stop_(stop) {}

  /// Waits for some bytes, and returns their count: 0 at the end.
  std::size_t read_some(std::span<std::uint8_t> buffer);

 private:
  using Clock = std::chrono::steady_clock;

  const ChildProgram& program_;
  const FileDescriptor& pipe_;
  std::chrono::seconds time_limit_;
  const std::stop_token& stop_;
  Clock::duration spent_{};
  Clock::time_point last_ = Clock::now();
};

/// Says why a child ended without a reply, from the status that waitpid gave.
[[noreturn]] void fail_as_dead(const ChildProgram& program, int status, const ChildLimits& limits);

/// Returns the reading end and the writing end.
std::pair<FileDescriptor, FileDescriptor> make_pipe();

/// Of type SOCK_SEQPACKET.
std::pair<FileDescriptor, FileDescriptor> make_socket_pair();

}  // namespace fovea
