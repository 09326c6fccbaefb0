#include "server/media/sources.h"

#include "base/percent_encoding.h"
#include "base/strings.h"
#include "fovea/io.h"
#include "server/api_error.h"
#include "server/media/base64.h"
#include "server/media/folder.h"

namespace fovea::server {
namespace {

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
    return fetch(std::string(url), {.allowed_hosts = options.allowed_hosts,
                                    .allow_private_addresses = options.allow_private_addresses,
                                    .max_bytes = options.max_bytes,
                                    .timeout = options.timeout,
                                    .stop = exchange.stop(),
                                    .on_bytes = [&](std::size_t count) { exchange.hold_bytes(count); }});
  } catch (const FetchRefused& refusal) {
    throw Error(refusal.what() +
                std::string(options.allowed_hosts.empty()
                                ? "; see --allowed-media-domains and --media-allow-private-urls"
                                : "; see --allowed-media-domains"));
  }
}

std::string read_bytes(std::string_view url, const MediaOptions& options, Exchange& exchange) {
  if (url.empty()) throw Error("the URL is empty");
  if (starts_with_any_case(url, "data:")) return read_data_url(url);
  if (starts_with_any_case(url, "http://") || starts_with_any_case(url, "https://")) {
    return download(url, options, exchange);
  }
  if (starts_with_any_case(url, kFileScheme)) {
    if (options.folder.empty()) throw Error("file:// URLs need a server started with --media-path");
    const std::string name = percent_decoded(url.substr(kFileScheme.size()));
    return read_file_under(options.folder, name, options.max_bytes,
                           [&](std::size_t count) { exchange.hold_bytes(count); });
  }
  if (std::optional<std::string> bytes = decode_base64(percent_decoded(url))) return std::move(*bytes);
  throw Error("it is neither base64 nor a data, http, https or file URL");
}

}  // namespace

std::string read_media(std::string_view url, const std::string& field, const MediaOptions& options,
                       Exchange& exchange) {
  return blaming_field(field, [&] { return read_bytes(trimmed(url), options, exchange); });
}

}  // namespace fovea::server
