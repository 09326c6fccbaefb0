#include <editline/readline.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/strings.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/reporter.h"
#include "cli/streams.h"

namespace fovea::cli {
namespace {

struct ChatInput {
  std::string command;  ///< such as "/image"; empty for a message
  std::string text;     ///< the message, or what follows the command; empty for a blank line
};

bool is_command(std::string_view word) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  return word.size() > 1 && word.front() == '/' && std::ranges::all_of(word.substr(1), is_letter);
}

// As a shell would, except that spaces do not split and a quote that never closes is an ordinary character.
std::string unquote(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_quote = text[i] == '\'' || text[i] == '"';
    const std::size_t close = is_quote ? text.find(text[i], i + 1) : std::string_view::npos;
    if (close != std::string_view::npos) {
      result += text.substr(i + 1, close - i - 1);
      i = close;
    } else {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      result += text[i];
    }
  }
  return result;
}

std::string expand_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  return home != nullptr && path.starts_with("~/") ? home + path.substr(1) : path;
}

std::optional<std::string> read_edited(const char* prompt) {
  char* typed = readline(prompt);
  if (typed == nullptr) {
    write_diagnostic("\n");
    return std::nullopt;
  }
  std::string line = typed;
  std::free(typed);
  if (!line.empty()) add_history(line.c_str());
  return line;
}

std::optional<std::string> read_piped() {
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  if (line.ends_with('\r')) line.pop_back();
  return std::string(without_byte_order_mark(line));
}

/// Reads standard input: with a prompt, editing and history on a terminal, and silently otherwise.
class LineReader {
 public:
  LineReader() : interactive_(isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0) {
    if (!interactive_) return;
    restore_terminal_on_interrupt();
    rl_outstream = stderr;
    // libedit drops what its locale cannot spell, and models read UTF-8 whatever the user's locale is.
    if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  }

  bool interactive() const { return interactive_; }

  /// The next line, joined with the one after it if it ends in a backslash. Nothing at the end of input.
  std::optional<std::string> read() const {
    std::optional<std::string> text = interactive_ ? read_edited("> ") : read_piped();
    while (text && text->ends_with('\\')) {
      text->back() = '\n';
      const std::optional<std::string> more = interactive_ ? read_edited(". ") : read_piped();
      if (!more) break;
      *text += *more;
    }
    return text;
  }

 private:
  bool interactive_;
};

/// A command is a slash and letters, so a message may still begin with a path such as /etc/hosts.
ChatInput parse_chat_input(std::string_view line) {
  const std::string_view text = trimmed(line);
  if (text.empty()) return {};
  const std::string_view word = text.substr(0, text.find_first_of(kWhiteSpace));
  if (!is_command(word)) return {.text = std::string(line)};
  return {std::string(word), std::string(trimmed(text.substr(word.size())))};
}

/// The file meant by a path as people type it or terminals paste it: bare, in quotes, with backslashes before
/// spaces, or starting with ~. A URL is returned as it is.
std::string typed_path(const std::string& text) {
  if (is_http_url(text)) return text;
  std::string literal = expand_home(text);
  std::error_code ignored;
  if (std::filesystem::exists(literal, ignored)) return literal;
  return expand_home(unquote(text));
}

constexpr std::string_view kHelp =
    "/image FILE  attach a file or a URL to the next message\n"
    "/clear       forget the conversation\n"
    "/help        show this list\n"
    "/exit        leave, as Ctrl-D does\n"
    "Ctrl-C ends an answer. A backslash at the end of a line continues the message.\n";

// Decoded here, so that a damaged file is refused before the user has written a message about it.
Image open_whole_image(const std::string& source, Reporter& reporter) {
  Image image = open_image(source, reporter);
  image.decode();
  return image;
}

class ChatSession {
 public:
  ChatSession(const ChatCommand& chat, Reporter& reporter)
      : chat_(chat), reporter_(reporter), grammar_(compile_grammar(chat.answer.grammar)) {
    clear();
    for (const std::string& source : chat.images) attached_.push_back(open_whole_image(source, reporter));
  }

  void clear() {
    history_ = {.template_variables = template_variables(chat_.answer)};
    if (!chat_.system.empty()) history_.messages.push_back({"system", {chat_.system}});
    attached_.clear();
  }

  void attach(const std::string& source) {
    if (source.empty() || source == kStandardInput) throw Error("/image takes a file or a URL");
    const Image& image = attached_.emplace_back(open_whole_image(source, reporter_));
    const Size size = image.info().size;
    reporter_.note(fmt::format("attached {} ({}x{})", image.name(), size.width, size.height));
  }

  /// A turn that fails is forgotten, and gives false. One that is interrupted keeps what was printed.
  bool answer(Model& model, const std::string& text) {
    Prompt prompt = history_;
    prompt.messages.push_back(user_message(attached_, text));
    std::string printed;
    std::string reasoning;
    try {
      const GenerationOptions options =
          generation_options(chat_.answer, {.sampling = model.info().sampling, .grammar = grammar_});
      const Completion completion = print_answer(model, prompt, options, reporter_, printed);
      reasoning = completion.reasoning;
      report_completion(completion, model.info(), reporter_);
    } catch (const Cancelled&) {
      reporter_.note("interrupted");
      if (printed.empty()) return true;
    } catch (const Error& error) {
      report_error(in_flags(error));
      reporter_.note(fmt::format("the message{} left out of the conversation; /clear starts a new one",
                                 attached_.empty() ? " was" : " and its images were"));
      attached_.clear();
      return false;
    }
    prompt.messages.push_back({.role = "assistant", .parts = {printed}, .reasoning = reasoning});
    history_ = std::move(prompt);
    attached_.clear();
    return true;
  }

 private:
  const ChatCommand& chat_;
  Reporter& reporter_;
  std::optional<Grammar> grammar_;
  Prompt history_;
  std::vector<Image> attached_;  ///< for the next message
};

void obey(const ChatInput& input, ChatSession& conversation, Reporter& reporter) {
  if (input.command == "/image") {
    conversation.attach(typed_path(input.text));
  } else if (input.command == "/clear") {
    conversation.clear();
    reporter.note("conversation cleared");
  } else if (input.command == "/help") {
    write_diagnostic(kHelp);
  } else {
    fail("there is no command {}; /help lists them", input.command);
  }
}

}  // namespace

void execute(const ChatCommand& chat) {
  Reporter reporter;
  ChatSession conversation(chat, reporter);
  Model model = load_model(chat.model, reporter).model;
  reporter.release();

  const LineReader reader;
  if (reader.interactive()) reporter.note("/image FILE attaches a picture; /help lists the commands");
  int failures = 0;
  while (const std::optional<std::string> line = reader.read()) {
    const ChatInput input = parse_chat_input(*line);
    if (input.command == "/exit" || input.command == "/quit") break;
    try {
      if (!input.command.empty()) {
        obey(input, conversation, reporter);
      } else if (!input.text.empty() && !conversation.answer(model, input.text)) {
        ++failures;
      }
    } catch (const Error& error) {
      report_error(in_flags(error));
      ++failures;
    }
  }
  // A person has seen the errors, but a script has only the exit status.
  if (failures > 0 && !reader.interactive()) fail("{} of the messages and commands failed", failures);
}

}  // namespace fovea::cli
