#include "hub/client.h"

#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/percent_encoding.h"
#include "base/strings.h"
#include "checkpoint/config.h"

namespace fovea {
namespace {

constexpr std::size_t kMaxListingBytes = 1 << 26;

std::string_view unquoted(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.starts_with('"')) etag.remove_prefix(1);
  if (etag.ends_with('"')) etag.remove_suffix(1);
  return etag;
}

}  // namespace

HubClient::HubClient(HubName name, const DownloadOptions& options)
    : name_(std::move(name)),
      endpoint_(hub_environment::endpoint(options)),
      downloader_(hub_environment::token(options), options) {}

HubListing HubClient::list() {
  const std::string url = fmt::format("{}/api/models/{}/revision/{}", endpoint_, name_.repository,
                                      percent_encoded(name_.revision, "-_."));
  HttpResponse response;
  retry([&] {
    response = downloader_.send({.url = url, .max_bytes = kMaxListingBytes});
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
    const HttpResponse response = downloader_.send(request);
    check(response, file);
    note(response, "x-linked-etag", "x-linked-size");
    note(response, "etag", "content-length");
  });

  const std::string checksum(unquoted(etag));
  const auto bytes = leading_number<std::uint64_t>(size);
  if ((!is_sha1(checksum) && !is_sha256(checksum)) || std::to_string(bytes) != size) {
    fail("the Hub gave no valid checksum and size for {} of {}; check HF_ENDPOINT and any proxy", file,
         name_.text());
  }
  return {.commit = commit, .name = file, .checksum = checksum, .size = bytes};
}

void HubClient::download(PartialBlob& blob) {
  const RemoteFile& remote = blob.remote();
  const auto start = [&](const HttpResponse&, bool resumes) {
    if (!resumes) blob.restart();
  };
  const auto append = [&](std::string_view piece) { blob.append(piece); };
  const auto attempt = [&] {
    if (blob.size() == remote.size) return;
    // Asking the Hub each time gets a fresh address at the CDN, whose signatures expire.
    const HttpResponse response =
        downloader_.resume(request_for(remote.commit, remote.name), {blob.size(), start, append});
    check(response, remote.name);
    if (blob.size() < remote.size)
      throw TransferError(fmt::format("{} sent only part of {}", response.origin, remote.name), true);
  };
  retry(attempt, [&] { return blob.size(); });
}

void HubClient::read_start(const RemoteFile& remote, std::uint64_t count, std::string& bytes) {
  struct EnoughBytes {};
  const auto start = [&](const HttpResponse&, bool resumes) {
    if (!resumes) bytes.clear();
  };
  const auto append = [&](std::string_view piece) {
    if (bytes.append(piece).size() > count) throw EnoughBytes();  // the server ignores Range
  };
  retry([&] {
    try {
      check(downloader_.resume(request_for(remote.commit, remote.name), {bytes.size(), start, append}, count),
            remote.name);
    } catch (const EnoughBytes&) {
      return;
    }
    if (bytes.size() < count) throw TransferError("the Hub sent only part of " + remote.name, true);
  });
}

HttpRequest HubClient::request_for(const std::string& commit, const std::string& file) const {
  return {.url = fmt::format("{}/{}/resolve/{}/{}", endpoint_, name_.repository, commit,
                             percent_encoded(file, "-_./"))};
}

void HubClient::retry(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress) {
  try {
    downloader_.retry(attempt, progress);
  } catch (const TransferError& error) {
    if (downloader_.is_unreachable(error)) {
      fail("{}; check the network and HF_ENDPOINT, or give a local folder in place of {}", error.what(),
           name_.text());
    }
    fail("{}; try again later to resume downloading {}", error.what(), name_.text());
  }
}

void HubClient::check(const HttpResponse& response, const std::string& file) const {
  if (response.succeeded() || !response.redirect.empty()) return;

  const int status = response.status;
  const std::string code = response.header("x-error-code");
  const bool refused = status == 401 || status == 403;
  const HubToken& token = downloader_.token();
  const std::string token_advice =
      token.value.empty() ? "set HF_TOKEN"
                          : fmt::format("check that your token ({}) gives access to it", token.source);
  const std::string message = response.header("x-error-message");
  if (refused && !downloader_.token_refusal().empty())
    fail("{}; without it, {} is gated, private or unknown", downloader_.token_refusal(), name_.text());
  if (message == "Access to this resource is disabled.")
    fail("{} has been disabled on the Hub", name_.repository);
  if (code == "GatedRepo") {
    fail("{0} is gated: accept its terms at {1}/{0} and {2}", name_.repository, endpoint_, token_advice);
  }
  if (code == "RevisionNotFound") {
    fail("{} has no revision {}; give a branch, tag or commit after the @", name_.repository, name_.revision);
  }
  if (file.empty() && (refused || status == 404)) {
    // The Hub hides private models, so it answers an unknown name with 401 too.
    fail("{} is neither a folder nor a model on the Hub; check the spelling or, if it is private, {}",
         name_.text(), token_advice);
  }
  fail("cannot download {} from {}: HTTP status {}{}", file.empty() ? name_.text() : file, response.origin,
       status, message.empty() ? "" : " (" + printable(message) + ")");
}

}  // namespace fovea
