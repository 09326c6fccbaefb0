#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "documents/source/open_file.h"

namespace fovea::documents {

struct ChildLimits {
  std::chrono::seconds time;  ///< on the clock, and of the processor
  std::size_t memory;         ///< bytes of address space
  std::size_t output;         ///< bytes
};

struct ChildResult {
  enum class End : std::uint8_t { exited, signalled, out_of_time, too_much_output };

  /// The exit status of a program that could not be started.
  static constexpr int kNotFound = 127;

  End end = End::exited;
  int code = 0;  ///< the exit status or the signal
  std::string output;
  std::string messages;  ///< standard error; if that is long, its start and its end
};

/// Runs a program from PATH, with `input` as its standard input and no other descriptor of ours. It hears
/// nothing from the terminal, and ends with this call or with this process. Throws Cancelled on a stop
/// request.
ChildResult run_child(const std::vector<std::string>& command, const OpenFile& input,
                      const ChildLimits& limits, const std::stop_token& stop);

}  // namespace fovea::documents
