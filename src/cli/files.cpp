#include "cli/files.h"

#include <fcntl.h>
#include <glib.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/strings.h"
#include "cli/options.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kLargestTextMegabytes = 32;

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& name) {
  fail("cannot {} {}: {}", action, name, std::generic_category().message(errno));
}

}  // namespace

std::string input_name(const std::string& path) {
  return path == kStandardInput ? "standard input" : path;
}

std::string read_input(const std::string& path, std::size_t max_megabytes) {
  const std::string name = input_name(path);
  const FileDescriptor file(path == kStandardInput ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY));
  std::optional<std::string> bytes = file ? read_all(file.get(), max_megabytes * 1'000'000) : std::nullopt;
  if (!bytes) fail_with_errno("read", name);
  if (bytes->size() > max_megabytes * 1'000'000) fail("{} is larger than {} MB", name, max_megabytes);
  return std::move(*bytes);
}

std::optional<std::string> transcoded(std::string_view text, const char* from, const char* to) {
  gsize size = 0;
  const g_autofree gchar* result =
      g_convert(text.data(), std::ssize(text), to, from, nullptr, &size, nullptr);
  return result == nullptr ? std::nullopt : std::optional(std::string(result, size));
}

std::string read_text(const std::string& path) {
  std::optional<std::string> saved = read_input(path, kLargestTextMegabytes);
  // Notepad and PowerShell write UTF-16.
  if (saved->starts_with("\xFF\xFE") || saved->starts_with("\xFE\xFF"))
    saved = transcoded(*saved, "UTF-16", "UTF-8");
  if (!saved) fail("{} is not valid UTF-16", input_name(path));
  return replaced(without_byte_order_mark(*saved), "\r\n", "\n");
}

void write_file(const std::string& path, std::string_view bytes) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (!file || !write_all(file.get(), bytes)) fail_with_errno("write", path);
}

}  // namespace fovea::cli
