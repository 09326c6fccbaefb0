#include "hub/pull.h"

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "checkpoint/gguf/file.h"
#include "checkpoint/gguf_names.h"
#include "hub/cache.h"
#include "hub/downloader.h"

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

/// One attempt. There is no checksum, so it resumes only if the file's ETag is the one that was stored.
void transfer_url(const std::string& url, Downloader& downloader, OutputFile& file,
                  const DownloadOptions& options) {
  OutputFile etag_file = open_cache_file(file.destination().string() + ".etag");
  const std::string etag = read_trimmed(etag_file.path());
  if (etag.empty()) file.clear();
  HttpRequest request{.url = url};
  if (file.size() > 0) request.headers.push_back("If-Range: " + etag);

  std::uint64_t total = 0;  // stays 0 if the server does not give it
  const auto start = [&](const HttpResponse& response, bool resumes) {
    const std::string range = response.header("content-range");
    total = leading_number<std::uint64_t>(resumes ? range.substr(range.find('/') + 1)
                                                  : response.header("content-length"));
    if (resumes && response.header("etag") == etag) return;
    file.clear();
    etag_file.clear();
    if (response.status == 206) throw TransferError(response.origin + " sent a part of another file", true);
    etag_file.append(response.header("etag"));
  };
  const std::string name = file_name(url);
  const auto append = [&](std::string_view piece) {
    file.append(piece);
    if (options.on_progress && file.size() < total) options.on_progress({name, file.size(), total});
  };
  const std::uint64_t offset = file.size();
  const HttpResponse response = downloader.resume(request, {offset, start, append});
  if (!response.succeeded()) {
    const std::string& refusal = downloader.token_refusal();
    fail("cannot download {}: {} answered with HTTP status {}{}{}", name, response.origin, response.status,
         refusal.empty() ? "" : "; ", refusal);
  }
  if (total == 0 && file.size() == offset) file.clear();  // the body was empty
  // A server may send less of a range than was asked for, and a body of no stated length ends wherever the
  // connection does.
  const bool is_unframed = total == 0 && response.header("transfer-encoding").empty();
  if (file.size() < total || (is_unframed && is_cut_short(file.path())))
    throw TransferError(response.origin + " sent only part of the file", true);
}

void download_url(const std::string& url, const fs::path& path, const DownloadOptions& options) {
  const bool is_on_hub = http_origin(url) == http_origin(hub_environment::endpoint(options));
  Downloader downloader(is_on_hub ? hub_environment::token(options) : HubToken(), options);
  OutputFile file = open_cache_file(path.string() + ".incomplete", path);
  try {
    downloader.retry([&] { transfer_url(url, downloader, file, options); }, [&] { return file.size(); });
  } catch (const TransferError& error) {
    fail("cannot download {}: {}", file_name(url), error.what());
  }
  if (!gguf::is_gguf(file.path())) {
    file.clear();
    fail("{} from {} is not a GGUF file; give the address of the file itself, not of a page about it",
         file_name(url), http_origin(url));
  }
  file.publish();
  if (options.on_progress) options.on_progress({file_name(url), file.size(), file.size()});
}

}  // namespace

fs::path download_gguf(const std::string& url, const DownloadOptions& options) {
  const std::string origin = http_origin(url);
  // The folder is named after the whole URL, since nearly every repository has an mmproj-F16.gguf.
  const std::string hash = Hasher().add(url).finish().substr(0, kHashDigits);
  fs::path path = hub_environment::assets_folder() / "fovea" / "downloads" / hash / file_name(url);
  if (is_file(path)) return path;
  if (hub_environment::offline(options)) {
    fail("{} from {} is not in the cache, and offline mode (HF_HUB_OFFLINE) forbids downloading it",
         file_name(url), origin);
  }
  const OutputFile lock = lock_cache_file(path.string() + ".lock", options.stop);
  if (!is_file(path)) download_url(url, path, options);
  return path;
}

}  // namespace fovea
