#include "hub/url_download.h"

#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "checkpoint/gguf/file.h"
#include "checkpoint/gguf_names.h"
#include "hub/environment.h"
#include "hub/file_lock.h"
#include "hub/login.h"
#include "hub/output_file.h"
#include "hub/retry.h"
#include "net/http_client.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestName = 200;
constexpr std::size_t kHashDigits = 32;

/// Messages use this, never the whole URL, whose query may hold a secret.
std::string file_name(const std::string& url) {
  const std::string path = url.substr(0, url.find_first_of("?#"));
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.size() <= kLongestName && gguf_names::is_plain_path(name) ? name : "download.gguf";
}

bool is_cut_short(const fs::path& file) {
  try {
    if (gguf::is_gguf(file)) gguf::open(file);
    return false;
  } catch (const Error&) {
    return true;
  }
}

hub_environment::Token token_for(const std::string& url, const DownloadOptions& options) {
  return http_origin(url) == http_origin(hub_environment::endpoint(options)) ? hub_environment::token(options)
                                                                             : hub_environment::Token{};
}

/// There is no checksum to go by, so a download resumes only if the server vouches that the file is the same.
class UrlDownload {
 public:
  UrlDownload(std::string url, fs::path destination, const DownloadOptions& options)
      : url_(std::move(url)),
        destination_(std::move(destination)),
        name_(destination_.filename().string()),
        partial_(destination_.string() + ".incomplete"),
        etag_file_(destination_.string() + ".etag"),
        options_(options),
        file_(partial_),
        size_(size_on_disk(partial_).value_or(0)),
        login_(token_for(url_, options), options),
        http_(options.stop) {}

  void run() {
    try {
      retry_transfer([&] { transfer(); }, [&] { return size_; },
                     [&](const TransferError& error) { return !error.connected && !has_answered_; },
                     options_);
    } catch (const TransferError& error) {
      fail("cannot download {}: {}", name_, error.what());
    }
    if (!gguf::is_gguf(partial_)) {
      restart("");
      fail("{} from {} is not a GGUF file; give the address of the file itself, not of a page about it",
           name_, http_origin(url_));
    }
    file_.rename_to(destination_);
    if (options_.on_progress) options_.on_progress({name_, size_, size_});
  }

 private:
  HttpRequest request() const {
    HttpRequest request{.url = url_,
                        .headers = {"Accept-Encoding: identity"},
                        .stall_timeout = hub_environment::stall_timeout()};
    if (const std::string etag = read_trimmed(etag_file_); size_ > 0 && !etag.empty()) {
      request.headers.push_back(fmt::format("Range: bytes={}-", size_));
      request.headers.push_back("If-Range: " + etag);
    }
    return request;
  }

  void transfer() {
    HttpRequest get = request();
    std::optional<std::uint64_t> total;
    get.on_data = [&](const HttpResponse& response, std::string_view piece) {
      if (!total) total = start(response);
      file_.append(piece);
      size_ += piece.size();
      if (options_.on_progress && size_ < *total) options_.on_progress({name_, size_, *total});
    };
    const HttpResponse response = login_.send(http_, get);
    has_answered_ = true;
    throw_if_transient(response);
    if (response.succeeded() && total) return require_whole(response, *total);
    if (response.succeeded()) return restart("");
    const std::string problem =
        fmt::format("{} answered with HTTP status {}", response.origin, response.status);
    if (response.status != 416)
      fail("cannot download {}: {}{}{}", name_, problem, login_.refusal().empty() ? "" : "; ",
           login_.refusal());
    restart("");
    throw TransferError(problem, true);
  }

  /// A server may send less of a range than was asked for, and a body of no stated length ends wherever the
  /// connection does.
  void require_whole(const HttpResponse& response, std::uint64_t total) const {
    const bool is_unknown = total == 0 && response.header("transfer-encoding").empty();
    if (size_ >= total && !(is_unknown && is_cut_short(partial_))) return;
    throw TransferError(response.origin + " sent only part of the file", true);
  }

  /// Returns the size of the whole file, or 0 if the server does not give it.
  std::uint64_t start(const HttpResponse& response) {
    const bool carries_on = response.header("content-range").starts_with(fmt::format("bytes {}-", size_)) &&
                            response.header("etag") == read_trimmed(etag_file_);
    if (response.status == 206 && !carries_on) {
      restart("");
      throw TransferError(response.origin + " sent a part of another file", true);
    }
    if (!carries_on) restart(response.header("etag"));
    const std::string range = response.header("content-range");
    const std::string size =
        carries_on ? range.substr(range.find('/') + 1) : response.header("content-length");
    return std::strtoull(size.c_str(), nullptr, 10);
  }

  void restart(const std::string& etag) {
    file_.clear();
    size_ = 0;
    OutputFile record(etag_file_);
    record.clear();
    record.append(etag);
  }

  std::string url_;
  fs::path destination_;
  std::string name_;
  fs::path partial_;
  fs::path etag_file_;
  const DownloadOptions& options_;
  OutputFile file_;
  std::uint64_t size_;
  HubLogin login_;
  HttpClient http_;
  bool has_answered_ = false;
};

}  // namespace

fs::path download_gguf(const std::string& url, const DownloadOptions& options) {
  const std::string origin = http_origin(url);
  // By the whole URL: nearly every repository has an mmproj-F16.gguf.
  const std::string hash = Hasher().add(url).finish().substr(0, kHashDigits);
  fs::path path = hub_environment::assets_folder() / "fovea" / "downloads" / hash / file_name(url);
  if (is_file(path)) return path;
  if (hub_environment::offline(options)) {
    fail("{} from {} is not in the cache, and offline mode (HF_HUB_OFFLINE) forbids downloading it",
         file_name(url), origin);
  }
  const FileLock lock(path.string() + ".lock", options.stop);
  if (!is_file(path)) UrlDownload(url, path, options).run();
  return path;
}

}  // namespace fovea
