#include "cli/files.h"

#include <glib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.h"
#include "base/strings.h"
#include "cli/options.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kLargestTextMegabytes = 32;

struct CloseFile {
  void operator()(std::FILE* file) const {
    if (file != stdin) std::fclose(file);
  }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& name) {
  fail("cannot {} {}: {}", action, name, std::generic_category().message(errno));
}

/// Notepad and PowerShell write UTF-16.
std::string from_utf16(std::string_view bytes, const std::string& name) {
  gsize size = 0;
  const g_autofree gchar* text =
      g_convert(bytes.data(), std::ssize(bytes), "UTF-8", "UTF-16", nullptr, &size, nullptr);
  if (text == nullptr) fail("{} is not valid UTF-16", name);
  return {text, size};
}

}  // namespace

std::string input_name(const std::string& path) {
  return path == kStandardInput ? "standard input" : path;
}

std::string read_input(const std::string& path, std::size_t max_megabytes) {
  const std::string name = input_name(path);
  const File file(path == kStandardInput ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) fail_with_errno("read", name);

  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) fail_with_errno("read", name);
    bytes.append(block.data(), count);
    if (bytes.size() > max_megabytes * 1'000'000) {
      fail("{} is larger than {} MB", name, max_megabytes);
    }
  }
  return bytes;
}

std::string read_text(const std::string& path) {
  std::string saved = read_input(path, kLargestTextMegabytes);
  if (saved.starts_with("\xFF\xFE") || saved.starts_with("\xFE\xFF"))
    saved = from_utf16(saved, input_name(path));
  std::string text;
  for (std::size_t at = saved.size() - without_byte_order_mark(saved).size(); at < saved.size(); ++at) {
    if (saved[at] != '\r' || saved[at + 1] != '\n') text += saved[at];
  }
  return text;
}

void write_file(const std::string& path, std::string_view bytes) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0) {
    fail_with_errno("write", path);
  }
}

}  // namespace fovea::cli
