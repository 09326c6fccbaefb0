#include "cli/interrupt.h"

#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace fovea::cli {
namespace {

// A signal handler may not request a stop, so it wakes the watch's thread through a pipe. Whoever clears
// `watching` sends the one byte that the thread waits for.
enum class Wake : char { finished, interrupted };
std::array<int, 2> wake_pipe;
std::atomic<bool> watching = false;
std::atomic<int> last_signal = SIGINT;
termios saved_terminal;
std::atomic<bool> has_saved_terminal = false;

bool wake_watch(Wake reason) {
  return watching.exchange(false) && write(wake_pipe[1], &reason, 1) == 1;
}

void on_interrupt(int signal) {
  last_signal = signal;
  if (wake_watch(Wake::interrupted)) return;
  if (has_saved_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &saved_terminal);
  if (isatty(STDERR_FILENO) != 0) [[maybe_unused]]
    const ssize_t written = write(STDERR_FILENO, "\n", 1);
  _exit(interrupted_status());
}

bool interrupt_on(int signal) {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  return sigaction(signal, &action, nullptr) == 0;
}

}  // namespace

void handle_interrupts() {
  if (pipe(wake_pipe.data()) != 0 || !interrupt_on(SIGINT)) {
    throw std::system_error(errno, std::generic_category(), "cannot watch for Ctrl-C");
  }
}

void handle_termination() {
  for (const int signal : {SIGTERM, SIGHUP}) {
    if (std::signal(signal, SIG_IGN) != SIG_IGN) interrupt_on(signal);  // under nohup it stays ignored
  }
}

void restore_terminal_on_interrupt() {
  has_saved_terminal = tcgetattr(STDIN_FILENO, &saved_terminal) == 0;
}

int interrupted_status() {
  return 128 + last_signal;
}

InterruptWatch::InterruptWatch()
    : thread_([this] {
        Wake reason = Wake::finished;
        while (read(wake_pipe[0], &reason, 1) < 0 && errno == EINTR) {
        }
        if (reason == Wake::interrupted) source_.request_stop();
      }) {
  watching = true;
}

InterruptWatch::~InterruptWatch() {
  wake_watch(Wake::finished);
  thread_.join();
}

}  // namespace fovea::cli
