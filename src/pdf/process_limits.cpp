#include "pdf/process_limits.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace fovea::pdf {
namespace {

// A signal handler reads them, so nothing here allocates.
int message_pipe = -1;
std::array<char, 65536> message_buffer;
std::size_t message_length = 0;

}  // namespace

void limit_memory(std::size_t bytes) {
  limit_address_space(bytes);
  for (const int number : {SIGABRT, SIGSEGV}) {
    std::signal(number, [](int received) {
      exit_if_out_of_memory();
      std::signal(received, SIG_DFL);
      std::raise(received);
    });
  }
}

void capture_messages() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_NONBLOCK) != 0) _exit(EXIT_FAILURE);
  dup2(ends[1], STDOUT_FILENO);
  dup2(ends[1], STDERR_FILENO);
  close(ends[1]);
  if (message_pipe >= 0) close(message_pipe);
  message_pipe = ends[0];
  message_length = 0;
}

std::string_view captured_messages() {
  const ssize_t count =
      read(message_pipe, message_buffer.data() + message_length, message_buffer.size() - message_length);
  if (count > 0) message_length += count;
  return {message_buffer.data(), message_length};
}

void exit_if_out_of_memory() {
  const std::string_view messages = captured_messages();
  for (const std::string_view sign : {"Out of memory", "bad_alloc"}) {
    if (messages.find(sign) != messages.npos) _exit(kOutOfMemoryStatus);
  }
}

}  // namespace fovea::pdf
