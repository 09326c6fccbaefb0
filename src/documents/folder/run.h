#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "documents/folder/destination.h"
#include "documents/folder/input.h"
#include "documents/folder/run_options.h"
#include "documents/folder/run_progress.h"

namespace fovea::documents {

enum class PageOrigin : std::uint8_t { read, resumed };

/// Called on the caller's thread, with elements of Run::inputs.
struct RunEvents {
  /// In order within a document.
  std::function<void(const Input&, const Page&, PageOrigin)> on_page;
  /// At most once for an input. The message names it and the cause.
  std::function<void(const Input&, const std::string& message)> on_failure;
  /// Something that the user should know, though nothing failed. The line names the input.
  std::function<void(const Input&, const std::string& line)> on_note;
  /// Only documents that another run is at work on are left. This is the first.
  std::function<void(const Input&)> on_wait;
};

struct Run {
  std::span<const Input> inputs;
  const Reader& reader;
  Destination& destination;
  RunProgress& progress;
  RunOptions options;
  RunEvents events;
};

/// Whether any input opens and has a chosen page. Those before the first that does get their `problem`.
bool find_readable(std::span<Input> inputs, const RunOptions& options, const std::stop_token& stop);

/// Reads every input that can be read. Only a stop or a failure of the machine, such as a full disk, ends
/// it early.
void read_documents(const Run& run, const std::stop_token& stop);

}  // namespace fovea::documents
