#include "cli/shorthand.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/strings.h"
#include "cli/arguments.h"
#include "cli/typed_paths.h"

namespace fovea::cli {
namespace {

/// Moves the pictures, videos and PDFs among `arguments` to `images`, and returns the rest.
std::vector<std::string> take_attachments(const std::vector<std::string>& arguments, const ModelFlags& model,
                                          std::vector<std::string>& images) {
  std::vector<std::string> texts;
  for (const std::string& argument : arguments) {
    const std::string path = typed_path(argument);
    const bool is_one_word = argument.find_first_of(kWhiteSpace) == std::string::npos;
    const bool is_named_as_file = is_one_word && is_named_as_attachable(argument);
    const bool is_path_like = path.find_first_of("./") != std::string::npos;
    // Any other file gets the decoder's error, rather than an answer about its name.
    const bool is_other_file = is_path_like && !path.ends_with(".gguf") && is_file(path);
    if (is_attachable(path) || is_other_file || (is_one_word && is_http_url(path))) {
      images.push_back(path);
    } else if (argument == kStandardInput) {
      throw UsageError("standard input (-) goes after --image, --video or, as the question, after -f");
    } else if (std::error_code absent; is_path_like && std::filesystem::is_directory(path, absent)) {
      throw UsageError(
          fmt::format("{} is a folder; put -m before a model, or give pictures to fovea batch", argument));
    } else if (is_named_as_file) {
      throw UsageError(fmt::format("there is no file {}", argument));
    } else if (model.is_default && is_one_word &&
               (argument.ends_with(".gguf") || argument.find('/') != std::string::npos)) {
      throw UsageError(
          fmt::format("{} is no picture, video or PDF; if it is a model, put -m before it", argument));
    } else {
      texts.push_back(argument);
    }
  }
  return texts;
}

/// A URL has not been fetched yet, so it is judged by its name.
template <typename Asking>
void choose_default_model(Asking& command) {
  const auto is_clip = [](const std::string& source) {
    return is_http_url(source) ? is_named_as_video(source.substr(0, source.find('?')))
                               : is_video_file(source);
  };
  if (command.model.is_default && (!command.videos.empty() || std::ranges::any_of(command.images, is_clip)))
    command.model.name = kDefaultVideoModel;
}

}  // namespace

void expand_shorthand(RunCommand& run) {
  const std::vector<std::string> texts = take_attachments(run.arguments, run.model, run.images);
  choose_default_model(run);
  if (texts.empty()) return;
  if (!run.prompt.empty() || !run.prompt_file.empty()) {
    throw UsageError(
        fmt::format("'{}' is no picture, video or PDF, and -p or -f has given the question", texts.front()));
  }
  if (texts.size() > 1) {
    throw UsageError(
        fmt::format("'{}' and '{}' cannot both be the question; put it in quotes, and a model after -m",
                    texts[0], texts[1]));
  }
  run.prompt = texts.front();
}

void expand_shorthand(ChatCommand& chat) {
  const std::vector<std::string> texts = take_attachments(chat.arguments, chat.model, chat.images);
  choose_default_model(chat);
  if (!texts.empty())
    throw UsageError(
        fmt::format("'{}' is no picture, video or PDF; if it is a model, put -m before it", texts.front()));
}

void expand_shorthand(OcrCommand& ocr) {
  const std::filesystem::path output = ocr.folder;
  const std::string ending = output.extension();
  const std::optional<documents::Format> format =
      ending.empty() ? std::nullopt : documents::format_named(ending.substr(1));
  std::error_code absent;
  if (!format || ocr.step != OcrStep::all || ocr.inputs.size() != 1 ||
      std::filesystem::is_directory(ocr.inputs.front(), absent) ||
      std::filesystem::is_directory(output, absent))
    return;
  if (ocr.has_format && ocr.format != *format) {
    throw UsageError(fmt::format("--format {} does not fit the file {}; if that is a folder, end it with /",
                                 documents::format_name(ocr.format), ocr.folder));
  }
  ocr.format = *format;
  ocr.output_stem = output.stem();
  ocr.folder = output.has_parent_path() ? output.parent_path() : ".";
}

}  // namespace fovea::cli
