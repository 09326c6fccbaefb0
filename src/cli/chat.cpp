#include <editline/readline.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/strings.h"
#include "cli/answer.h"
#include "cli/attachments.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/reporter.h"
#include "cli/streams.h"
#include "cli/suggestions.h"
#include "cli/typed_paths.h"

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

constexpr std::string_view kHelp =
    "/image FILE  attach a picture or a PDF to the next message; a pasted path does too\n"
    "/video FILE  the same for a video or an animated GIF\n"
    "/clear       forget the conversation\n"
    "/help        show this list\n"
    "/exit        leave, as Ctrl-D does\n"
    "Ctrl-C ends an answer. A backslash at the end of a line continues the message.\n";

// Decoded here, so that a damaged picture is refused before the user has written a message about it.
Attachment open_whole(const std::string& source, const ChatCommand& chat, Reporter& reporter) {
  Attachment attachment = open_attachment(source, chat.pages, reporter);
  if (const auto* image = std::get_if<Image>(&attachment)) image->decode();
  return attachment;
}

std::string attachment_note(const Attachment& attachment) {
  if (const auto* pdf = std::get_if<AttachedPdf>(&attachment))
    return fmt::format("attached {} ({} page{})", pdf->name, pdf->pages.size(),
                       pdf->pages.size() == 1 ? "" : "s");
  if (const auto* video = std::get_if<Video>(&attachment)) {
    const VideoInfo& info = video->info();
    return fmt::format("attached {} ({}x{}, {:.1f} s)", video->name(), info.size.width, info.size.height,
                       info.seconds());
  }
  const Image& image = std::get<Image>(attachment);
  return fmt::format("attached {} ({}x{})", image.name(), image.info().size.width, image.info().size.height);
}

class ChatSession {
 public:
  ChatSession(const ChatCommand& chat, Reporter& reporter)
      : chat_(chat), reporter_(reporter), grammar_(compile_grammar(chat.answer.grammar)) {
    clear();
    for (const std::string& source : chat.videos)
      attached_.emplace_back(open_video(source, read_streamed(source)));
    for (const std::string& source : chat.images) attached_.push_back(open_whole(source, chat, reporter));
  }

  void clear() {
    history_ = {.template_variables = template_variables(chat_.answer)};
    if (!chat_.system.empty()) history_.messages.push_back({"system", {chat_.system}});
    attached_.clear();
  }

  /// All of them or none.
  void attach(const std::vector<std::string>& sources) {
    std::vector<Attachment> opened;
    opened.reserve(sources.size());
    for (const std::string& source : sources) opened.push_back(open_whole(source, chat_, reporter_));
    for (Attachment& attachment : opened)
      reporter_.note(attachment_note(attached_.emplace_back(std::move(attachment))));
  }

  void attach_video(const std::string& source, const Model& model) {
    const Video video = open_video(source, read_streamed(source));
    model.video_cost(video);  // a model that reads none refuses it now, and not with the next message
    reporter_.note(attachment_note(attached_.emplace_back(video)));
  }

  /// Attaches the files that a line names, and answers any words that are left.
  bool take(Model& model, const std::string& line) {
    const MessageWithPaths message = find_pasted_paths(line, model.info().reads_video);
    if (!model.info().reads_images) {
      if (!message.files.empty()) reporter_.note("the model reads only text, so no file is attached");
      return answer(model, line);
    }
    for (const std::string& path : message.absent)
      reporter_.note(fmt::format("there is no {} at {}, so the path stays text",
                                 model.info().reads_video ? "picture, video or PDF" : "picture or PDF",
                                 path));
    attach(message.files);
    return message.text.empty() || answer(model, message.text);
  }

 private:
  /// A turn that fails is forgotten, and gives false. One that is interrupted keeps what was printed.
  bool answer(Model& model, const std::string& text) {
    Prompt prompt = history_;
    std::string printed;
    std::string reasoning;
    try {
      prompt.messages.push_back(user_message(parts_of(attached_, model, reporter_), text));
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

  const ChatCommand& chat_;
  Reporter& reporter_;
  std::optional<Grammar> grammar_;
  Prompt history_;
  std::vector<Attachment> attached_;  ///< for the next message
};

void obey(const ChatInput& input, ChatSession& conversation, const Model& model, Reporter& reporter) {
  if (input.command == "/image" || input.command == "/video") {
    const std::string source = typed_path(input.text);
    if (source.empty() || source == kStandardInput) fail("{} takes a file or a URL", input.command);
    if (input.command == "/video") return conversation.attach_video(source, model);
    conversation.attach({source});
  } else if (input.command == "/clear") {
    conversation.clear();
    reporter.note("conversation cleared");
  } else if (input.command == "/help") {
    write_diagnostic(kHelp);
  } else {
    const std::string advice = did_you_mean(input.command, {"/image", "/video", "/clear", "/help", "/exit"});
    fail("there is no command {}{}", input.command, advice.empty() ? "; /help lists them" : advice);
  }
}

}  // namespace

void execute(const ChatCommand& chat) {
  Reporter reporter;
  ChatSession conversation(chat, reporter);
  Model model = load_model(chat.model, reporter).model;
  reporter.release();

  const LineReader reader;
  if (reader.interactive())
    reporter.note(
        fmt::format("paste or drop a picture's{} or a PDF's path to attach it; /help lists the commands",
                    model.info().reads_video ? ", a video's" : ""));
  int failures = 0;
  while (const std::optional<std::string> line = reader.read()) {
    const ChatInput input = parse_chat_input(*line);
    if (input.command == "/exit" || input.command == "/quit") break;
    try {
      if (!input.command.empty()) {
        obey(input, conversation, model, reporter);
      } else if (!input.text.empty() && !conversation.take(model, input.text)) {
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
