#include "server/media/sources.h"

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/percent_encoding.h"
#include "base/strings.h"
#include "fovea/io.h"
#include "server/api_error.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_as_absent() {
  throw Error("there is no such file under --media-path");
}

[[noreturn]] void fail_with_errno() {
  throw Error("cannot read the file: " + std::generic_category().message(errno));
}

/// The file's path relative to `root`, with links and dots resolved.
fs::path path_below(const fs::path& root, const std::string& name) {
  std::error_code failure;
  const fs::path file = fs::canonical((root / name).lexically_normal(), failure);
  if (failure || name.find('\0') != std::string::npos) fail_as_absent();
  fs::path relative = file.lexically_relative(root);
  if (relative.empty() || *relative.begin() == "..") fail_as_absent();
  return relative;
}

/// Follows no link, in case one has appeared since the path was resolved, and does not wait for a pipe's
/// writer.
FileDescriptor open_step_by_step(const fs::path& root, const fs::path& relative) {
  constexpr int kOpenFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  FileDescriptor place(open(root.c_str(), kOpenFlags));
  for (const fs::path& step : relative) {
    if (place) place = FileDescriptor(openat(place.get(), step.c_str(), kOpenFlags));
  }
  if (!place) fail_with_errno();
  return place;
}

/// The bytes of a regular file that lies under `folder` once links are followed. `name` is relative to the
/// folder, or absolute. The Error that it throws does not tell whether something outside exists.
/// `on_size` is called before the bytes take any memory.
std::string read_file_under(const fs::path& folder, const std::string& name, std::size_t max_bytes,
                            const std::function<void(std::size_t)>& on_size, const TakeFile& take) {
  std::error_code failure;
  const fs::path root = fs::canonical(folder, failure);
  if (failure) fail_as_absent();
  const FileDescriptor file = open_step_by_step(root, path_below(root, name));

  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_with_errno();
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  if (take && take(regular_file(file.get()))) return "";
  if (std::cmp_greater(status.st_size, max_bytes)) {
    fail("the file is larger than the limit of {} bytes", max_bytes);
  }
  on_size(status.st_size);
  std::optional<std::string> bytes = read_all(file.get(), status.st_size);
  if (!bytes) fail_with_errno();
  if (std::ssize(*bytes) != status.st_size) throw Error("the file changed while it was read");
  return std::move(*bytes);
}

constexpr std::string_view kFileScheme = "file://";

// The media type is ignored: the bytes decide the format.
std::string read_data_url(std::string_view url) {
  const std::size_t comma = url.find(',');
  if (comma == std::string_view::npos) throw Error("the data URL has no comma before its data");
  std::string data = percent_decoded(url.substr(comma + 1));
  if (lower_case(url.substr(0, comma)).find("base64") == std::string::npos) return data;
  if (std::optional<std::string> bytes = decode_base64(std::move(data))) return std::move(*bytes);
  throw Error("the data URL holds a character that is not base64");
}

std::string download(std::string_view url, const MediaOptions& options, Exchange& exchange) {
  try {
    return fetch(std::string(url),
                 {.allowed_hosts = options.allowed_hosts,
                  .allow_private_addresses = options.allow_private_addresses,
                  .max_bytes = options.max_bytes,
                  .timeout = options.timeout,
                  .stop = exchange.stop(),
                  .on_bytes = [&](std::size_t count) { exchange.reserve_request_bytes(count); }});
  } catch (const FetchRefused& refusal) {
    throw Error(refusal.what() +
                std::string(options.allowed_hosts.empty()
                                ? "; see --allowed-media-domains and --media-allow-private-urls"
                                : "; see --allowed-media-domains"));
  }
}

std::string read_bytes(std::string_view url, const MediaOptions& options, Exchange& exchange,
                       const TakeFile& take) {
  if (url.empty()) throw Error("the URL is empty");
  if (starts_with_any_case(url, "data:")) return read_data_url(url);
  if (starts_with_any_case(url, "http://") || starts_with_any_case(url, "https://")) {
    return download(url, options, exchange);
  }
  if (starts_with_any_case(url, kFileScheme)) {
    if (options.folder.empty()) throw Error("file:// URLs need a server started with --media-path");
    const std::string name = percent_decoded(url.substr(kFileScheme.size()));
    return read_file_under(
        options.folder, name, options.max_bytes,
        [&](std::size_t count) { exchange.reserve_request_bytes(count); }, take);
  }
  if (std::optional<std::string> bytes = decode_base64(percent_decoded(url))) return std::move(*bytes);
  throw Error("it is neither base64 nor a data, http, https or file URL");
}

}  // namespace

std::string read_media(std::string_view url, const std::string& field, const MediaOptions& options,
                       Exchange& exchange, const TakeFile& take) {
  return blaming_field(field, [&] { return read_bytes(trimmed(url), options, exchange, take); });
}

}  // namespace fovea::server
