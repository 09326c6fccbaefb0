#include "hub/client.h"

#include <cctype>
#include <charconv>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "checkpoint/config.h"
#include "hub/environment.h"
#include "hub/retry.h"

namespace fovea {
namespace {

constexpr std::size_t kMaxListingBytes = 1 << 26;

std::string percent_encoded(std::string_view text, bool is_path = false) {
  std::string result;
  for (const unsigned char c : text) {
    const bool plain =
        (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.' || (c == '/' && is_path);
    result += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return result;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(size) : std::nullopt;
}

std::string_view unquoted(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.starts_with('"')) etag.remove_prefix(1);
  if (etag.ends_with('"')) etag.remove_suffix(1);
  return etag;
}

bool starts_at(const HttpResponse& response, std::uint64_t offset) {
  return response.header("content-range").starts_with(fmt::format("bytes {}-", offset));
}

}  // namespace

HubClient::HubClient(HubName name, const DownloadOptions& options)
    : name_(std::move(name)),
      endpoint_(hub_environment::endpoint(options)),
      options_(options),
      login_(hub_environment::token(options), options),
      http_(options.stop) {}

HubListing HubClient::list() {
  HttpRequest request = request_for(
      fmt::format("api/models/{}/revision/{}", name_.repository, percent_encoded(name_.revision)));
  request.max_bytes = kMaxListingBytes;
  HttpResponse response;
  retry([&] {
    response = login_.send(http_, request);
    check(response, "");
  });
  if (!trimmed(response.body).starts_with('{')) {
    fail("cannot reach the Hub: something else answers at {}; check the network and HF_ENDPOINT",
         response.origin);
  }
  const Config answer = Config::from_json(response.body, "the Hub's description of " + name_.text());
  HubListing listing{.commit = answer.get<std::string>("sha")};
  if (!is_sha1(listing.commit)) answer.reject("sha", "is not a commit id");
  if (is_sha1(name_.revision) && listing.commit != name_.revision)
    answer.reject("sha", "names another commit");
  for (const Config& file : answer.sections("siblings"))
    listing.files.push_back(file.get<std::string>("rfilename"));
  return listing;
}

RemoteFile HubClient::describe(const std::string& commit, const std::string& file) {
  std::string etag;
  std::string size;
  // A redirect describes the file that it leads to. A CDN's own ETag is not a checksum.
  const auto note = [&](const HttpResponse& response, const char* etag_header, const char* size_header) {
    if (etag.empty()) etag = response.header(etag_header);
    if (size.empty()) size = response.header(size_header);
    return etag.empty() || size.empty();
  };
  HttpRequest request = request_for(commit, file);
  request.method = HttpMethod::head;
  request.should_follow = [&](const HttpResponse& redirect) {
    return note(redirect, "x-linked-etag", "x-linked-size");
  };
  retry([&] {
    const HttpResponse response = login_.send(http_, request);
    check(response, file);
    note(response, "x-linked-etag", "x-linked-size");
    note(response, "etag", "content-length");
  });

  const std::string checksum(unquoted(etag));
  const std::optional<std::uint64_t> bytes = parse_size(size);
  if ((!is_sha1(checksum) && !is_sha256(checksum)) || !bytes) {
    fail("the Hub gave no valid checksum and size for {} of {}; check HF_ENDPOINT and any proxy", file,
         name_.text());
  }
  return {.commit = commit, .name = file, .checksum = checksum, .size = *bytes};
}

void HubClient::download(PartialBlob& blob) {
  retry([&] { download_once(blob); }, [&] { return blob.size(); });
}

void HubClient::download_once(PartialBlob& blob) {
  const RemoteFile& remote = blob.remote();
  if (blob.size() == remote.size) return;
  // Asking the Hub each time gets a fresh address at the CDN, whose signatures expire.
  HttpRequest request = request_for(remote.commit, remote.name);
  if (blob.size() > 0) request.headers.push_back(fmt::format("Range: bytes={}-", blob.size()));
  bool started = false;
  request.on_data = [&](const HttpResponse& response, std::string_view piece) {
    // A server that ignores Range sends the file from its start. Any other mix-up fails the checksum.
    if (!std::exchange(started, true) && !starts_at(response, blob.size())) blob.restart();
    blob.append(piece);
  };
  const HttpResponse response = login_.send(http_, request);
  if (response.status == 416) {
    blob.restart();
  } else {
    check(response, remote.name);
  }
  if (blob.size() < remote.size) {
    throw TransferError(fmt::format("{} sent only part of {}", response.origin, remote.name), true);
  }
}

void HubClient::read_start(const RemoteFile& remote, std::uint64_t count, std::string& bytes) {
  struct Enough {};
  retry([&] {
    HttpRequest request = request_for(remote.commit, remote.name);
    request.headers.push_back(fmt::format("Range: bytes={}-{}", bytes.size(), count - 1));
    bool started = false;
    request.on_data = [&](const HttpResponse& response, std::string_view piece) {
      if (!std::exchange(started, true) && !starts_at(response, bytes.size())) bytes.clear();
      bytes += piece;
      if (bytes.size() > count) throw Enough();  // the server ignores Range
    };
    try {
      check(login_.send(http_, request), remote.name);
    } catch (const Enough&) {
      return;
    }
    if (bytes.size() < count) throw TransferError("the Hub sent only part of " + remote.name, true);
  });
}

HttpRequest HubClient::request_for(const std::string& path) const {
  return {.url = endpoint_ + "/" + path,
          .headers = {"Accept-Encoding: identity"},  // sizes and ranges must count the file's own bytes
          .stall_timeout = hub_environment::stall_timeout()};
}

HttpRequest HubClient::request_for(const std::string& commit, const std::string& file) const {
  return request_for(
      fmt::format("{}/resolve/{}/{}", name_.repository, commit, percent_encoded(file, /*is_path=*/true)));
}

void HubClient::retry(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress) {
  // With no network at all, trying again would only delay the message.
  const auto is_unreachable = [&](const TransferError& error) { return !hub_answered_ && !error.connected; };
  try {
    retry_transfer(attempt, progress, is_unreachable, options_);
  } catch (const TransferError& error) {
    if (is_unreachable(error)) {
      fail("{}; check the network and HF_ENDPOINT, or give a local folder in place of {}", error.what(),
           name_.text());
    }
    fail("{}; try again later to resume downloading {}", error.what(), name_.text());
  }
}

void HubClient::check(const HttpResponse& response, const std::string& file) {
  hub_answered_ = true;
  if (response.succeeded() || !response.redirect.empty()) return;
  throw_if_transient(response);

  const int status = response.status;
  const std::string code = response.header("x-error-code");
  const bool refused = status == 401 || status == 403;
  const std::string token_advice = login_.advice();
  const std::string message = response.header("x-error-message");
  if (refused && !login_.refusal().empty())
    fail("{}; without it, {} is gated, private or unknown", login_.refusal(), name_.text());
  if (message == "Access to this resource is disabled.")
    fail("{} has been disabled on the Hub", name_.repository);
  if (code == "GatedRepo") {
    fail("{0} is gated: accept its terms at {1}/{0} and {2}", name_.repository, endpoint_, token_advice);
  }
  if (code == "RevisionNotFound") {
    fail("{} has no revision {}; give a branch, tag or commit after the @", name_.repository, name_.revision);
  }
  if (file.empty() && (refused || status == 404)) {
    // The Hub hides private models, so to a stranger an unknown name is also a refusal.
    fail("{} is neither a folder nor a model on the Hub; check the spelling or, if it is private, {}",
         name_.text(), token_advice);
  }
  fail("cannot download {} from {}: HTTP status {}{}", file.empty() ? name_.text() : file, response.origin,
       status, message.empty() ? "" : " (" + printable(message) + ")");
}

}  // namespace fovea
