#pragma once

#include <optional>
#include <string>

namespace fovea::cli {

/// Reads standard input: with a prompt, editing and history on a terminal, and silently otherwise.
class LineReader {
 public:
  LineReader();

  bool interactive() const { return interactive_; }

  /// The next line, joined with the one after it if it ends in a backslash. Nothing at the end of input.
  std::optional<std::string> read() const;

 private:
  bool interactive_;
};

}  // namespace fovea::cli
