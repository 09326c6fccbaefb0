#pragma once

#include <stop_token>
#include <thread>

#include "base/error.h"

namespace fovea::cli {

/// From here on, Ctrl-C ends the program at once, unless an InterruptWatch takes it.
void handle_interrupts();

/// From here on, SIGTERM and SIGHUP act as Ctrl-C does. For work that must clean up after itself.
void handle_termination();

/// An interrupt that ends the program first puts the terminal back as it is now. libedit does not, if the
/// signal comes just as it takes over the keyboard.
void restore_terminal_on_interrupt();

/// 128 plus the number of the last such signal, as in a shell.
int interrupted_status();

/// Turns the first Ctrl-C of its lifetime into a stop request. Only one may exist at a time.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::thread thread_;
};

/// Returns work(stop_token). Throws Cancelled after Ctrl-C, even if the work never looked at its token.
template <typename Work>
auto interruptible(Work work) {
  std::stop_token stop;
  auto result = [&] {
    const InterruptWatch watch;
    stop = watch.token();
    return work(stop);
  }();
  throw_if_stopped(stop);
  return result;
}

}  // namespace fovea::cli
