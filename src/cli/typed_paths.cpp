#include "cli/typed_paths.h"

#include <glib.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "base/files.h"
#include "base/signature.h"
#include "base/strings.h"
#include "fovea/documents/document.h"
#include "fovea/types/image.h"
#include "fovea/types/video.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kLongestPath = 4096;
constexpr std::size_t kMostWordsInPath = 32;
constexpr std::string_view kClosingPunctuation = "?!.,;:)`";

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

/// Resolves ~/ and a file:// URL of this machine.
std::string as_local_path(const std::string& text) {
  if (text.starts_with("~/")) return environment_variable("HOME") + text.substr(1);
  if (!text.starts_with("file:/")) return text;
  g_autofree gchar* host = nullptr;
  const g_autofree gchar* path = g_filename_from_uri(text.c_str(), &host, nullptr);
  const bool is_here =
      host == nullptr || std::string_view(host) == "localhost" || std::string_view(host) == g_get_host_name();
  return path != nullptr && is_here ? path : text;
}

/// Empty unless it is a regular file, since reading a pipe would wait or use it up.
std::string first_bytes(const std::string& path) {
  if (!is_file(path)) return "";
  std::string start(kSignatureBytes, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

bool ends_in_any(std::string_view path, std::initializer_list<std::string_view> endings) {
  const std::string name = lower_case(path);
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

struct PastedPath {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string file;
};

std::size_t end_of_word(std::string_view text, std::size_t from) {
  return std::min(text.find_first_of(kWhiteSpace, text.find_first_not_of(kWhiteSpace, from)), text.size());
}

std::string_view without_punctuation(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kClosingPunctuation) + 1);
}

/// Some terminals paste spaces as they are, so only the file system can tell where a path ends.
std::optional<PastedPath> path_at(std::string_view message, std::size_t begin, bool with_videos) {
  const std::string_view rest = message.substr(begin, kLongestPath);
  std::vector<std::size_t> ends = {end_of_word(rest, 0)};
  const bool may_go_on = begin == 0 || rest.find_first_of("/\\'\"") < ends.front();
  while (may_go_on && ends.back() < rest.size() && ends.size() < kMostWordsInPath)
    ends.push_back(end_of_word(rest, ends.back()));
  for (; !ends.empty(); ends.pop_back()) {
    const std::string_view words = rest.substr(0, ends.back());
    for (const std::string_view typed : {words, without_punctuation(words)}) {
      std::string file = typed_path(std::string(typed));
      if (is_attachable(file) && (with_videos || !is_video_file(file)))
        return PastedPath{begin, begin + typed.size(), std::move(file)};
    }
  }
  return std::nullopt;
}

std::string without_paths(const std::string& message, const std::vector<PastedPath>& paths) {
  std::vector<std::string_view> words;  // the stretches between paths that are not blank
  std::string with_names;
  std::size_t at = 0;
  const auto add_up_to = [&](std::size_t end) {
    const std::string_view stretch = std::string_view(message).substr(at, end - at);
    if (!trimmed(stretch).empty()) words.push_back(trimmed(stretch));
    with_names += stretch;
  };
  for (const PastedPath& path : paths) {
    add_up_to(path.begin);
    with_names += std::filesystem::path(path.file).filename();
    at = path.end;
  }
  add_up_to(message.size());
  return words.size() > 1 ? with_names : std::string(words.empty() ? "" : words.front());
}

}  // namespace

std::string typed_path(const std::string& text) {
  if (is_http_url(text)) return text;
  std::string literal = as_local_path(text);
  std::error_code ignored;
  if (std::filesystem::exists(literal, ignored)) return literal;
  return as_local_path(unquote(text));
}

bool is_pdf_file(const std::string& path) {
  return documents::is_pdf(first_bytes(path));
}

bool is_video_file(const std::string& path) {
  return Video::is_video(first_bytes(path));
}

bool is_attachable(const std::string& path) {
  const std::string start = first_bytes(path);
  return !start.empty() && (documents::is_pdf(start) || Image::is_picture(start) || Video::is_video(start));
}

bool is_named_as_video(std::string_view path) {
  return ends_in_any(path, {".avi", ".m3u8", ".m4v", ".mkv", ".mov", ".mp4", ".webm"});
}

bool is_named_as_attachable(std::string_view path) {
  return is_named_as_video(path) || ends_in_any(path, {".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg",
                                                       ".jpg", ".pdf", ".png", ".tif", ".tiff", ".webp"});
}

MessageWithPaths find_pasted_paths(const std::string& message, bool with_videos) {
  MessageWithPaths result;
  std::vector<PastedPath> paths;
  for (std::size_t at = 0; (at = message.find_first_not_of(" \t\r\n(`", at)) != std::string::npos;) {
    if (const std::optional<PastedPath> path = path_at(message, at, with_videos)) {
      if (std::ranges::count(result.files, path->file) == 0) result.files.push_back(path->file);
      at = paths.emplace_back(*path).end;
      continue;
    }
    const std::size_t end = end_of_word(message, at);
    const std::string word = as_local_path(unquote(without_punctuation(message.substr(at, end - at))));
    if (word.starts_with('/') && is_named_as_attachable(word)) result.absent.push_back(word);
    at = end;
  }
  result.text = paths.empty() ? message : without_paths(message, paths);
  return result;
}

}  // namespace fovea::cli
