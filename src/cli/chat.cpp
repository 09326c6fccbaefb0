#include <fmt/core.h>

#include "base/error.h"
#include "cli/answer.h"
#include "cli/chat_input.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/remedies.h"
#include "cli/streams.h"

namespace fovea::cli {
namespace {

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
    history_ = {};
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
    try {
      const GenerationOptions options =
          generation_options(chat_.answer, {.sampling = model.info().sampling, .grammar = grammar_});
      report_completion(print_answer(model, prompt, options, reporter_, printed), model.info(), reporter_);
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
    prompt.messages.push_back({"assistant", {printed}});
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
