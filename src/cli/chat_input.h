#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fovea::cli {

struct ChatInput {
  std::string command;  ///< such as "/image"; empty for a message
  std::string text;     ///< the message, or what follows the command; empty for a blank line
};

/// A command is a slash and letters, so a message may still begin with a path such as /etc/hosts.
ChatInput parse_chat_input(std::string_view line);

/// The file meant by a path as people type it or terminals paste it: bare, in quotes, with backslashes before
/// spaces, or starting with ~. A URL is returned as it is.
std::string typed_path(const std::string& text);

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
