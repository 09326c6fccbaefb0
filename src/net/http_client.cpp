#include "net/http_client.h"

#include <curl/curl.h>
#include <netdb.h>

#include <cstdlib>
#include <exception>
#include <new>

#include "base/error.h"
#include "base/files.h"
#include "base/owned.h"
#include "base/strings.h"
#include "fovea/types/fetch.h"

namespace fovea {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxRedirects = 10;
constexpr long kConnectSeconds = 15;
constexpr int kPollMilliseconds = 200;
constexpr std::size_t kMaxErrorBytes = 1 << 16;
constexpr std::size_t kMaxRedirectBytes = 1 << 24;
/// libcurl before 8.3 bounds each line, but not their number.
constexpr std::size_t kMaxHeaderBytes = 1 << 18;

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  return Owned<char, curl_free>(text).get();
}

bool is_connection_failure(CURLcode code) {
  return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
         code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
         code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}

/// One request to one URL and its response.
class CurlTransfer {
 public:
  CurlTransfer(const HttpRequest& request, const std::string& url, const std::string& token)
      : request_(request), response_{.origin = http_origin(url)}, handle_(curl_easy_init()) {
    if (!handle_) throw std::bad_alloc();
    for (const std::string& header : request.headers) add_header(header);
    if (!token.empty()) add_header("Authorization: Bearer " + token);
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, "fovea/" FOVEA_VERSION);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_BUFFERSIZE, 1L << 18);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    set(CURLOPT_QUICK_EXIT, 1L);  // or a stop would wait for a name lookup to time out
#endif
    set(CURLOPT_ERRORBUFFER, error_text_);
    set(CURLOPT_HEADERFUNCTION, &callback<&CurlTransfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &callback<&CurlTransfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set_from_environment(CURLOPT_CAINFO, "CURL_CA_BUNDLE");
    set_from_environment(CURLOPT_CAINFO, "SSL_CERT_FILE");
    set_from_environment(CURLOPT_CAPATH, "SSL_CERT_DIR");
    if (request.may_connect) {
      set(CURLOPT_PROXY, "");  // a proxy would connect to addresses that we never see
      set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
      set(CURLOPT_OPENSOCKETDATA, this);
    }
    if (request.decompresses) set(CURLOPT_ACCEPT_ENCODING, "");
    if (request.method == HttpMethod::head) set(CURLOPT_NOBODY, 1L);
    if (request.method == HttpMethod::post) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
  }
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;

  HttpResponse run(CURLM* multi, Clock::time_point request_start, const std::stop_token& stop) {
    const CURLcode code = transfer(multi, request_start, stop);
    if (failure_) std::rethrow_exception(failure_);
    if (code == CURLE_COULDNT_CONNECT && refused_address_ && !allowed_address_) {
      throw FetchRefused(fmt::format("{} is not at a public address", printable(response_.origin)));
    }
    if (code != CURLE_OK && !has_seen_enough_) {
      give_up(error_text_[0] != '\0' ? error_text_ : curl_easy_strerror(code), !is_connection_failure(code));
    }
    const char* redirect = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
    return std::move(response_);
  }

 private:
  void set(CURLoption option, auto value) {
    // Any other refusal is of an option that this build of libcurl lacks and does not need.
    if (curl_easy_setopt(handle_.get(), option, value) == CURLE_OUT_OF_MEMORY) throw std::bad_alloc();
  }

  /// The curl program reads these variables, but the library does not.
  void set_from_environment(CURLoption option, const char* variable) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') set(option, value);
  }

  void add_header(const std::string& line) {
    curl_slist* list = curl_slist_append(headers_.get(), line.c_str());
    if (list == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(list);
  }

  CURLcode transfer(CURLM* multi, Clock::time_point request_start, const std::stop_token& stop) {
    const auto remove = [multi](CURL* handle) { curl_multi_remove_handle(multi, handle); };
    const std::unique_ptr<CURL, decltype(remove)> membership(handle_.get(), remove);
    const std::stop_callback wake(stop, [multi] { curl_multi_wakeup(multi); });
    CURLMcode state = curl_multi_add_handle(multi, handle_.get());
    while (state == CURLM_OK) {
      throw_if_stopped(stop);
      int count = 0;
      state = curl_multi_perform(multi, &count);
      if (const CURLMsg* done = curl_multi_info_read(multi, &count)) return done->data.result;
      check_timeout(last_heard_, request_.stall_timeout, "nothing arrived for");
      check_timeout(request_start, request_.total_timeout, "the answer took more than");
      if (state == CURLM_OK) state = curl_multi_poll(multi, nullptr, 0, kPollMilliseconds, nullptr);
    }
    give_up(curl_multi_strerror(state), false);
  }

  void check_timeout(Clock::time_point since, std::chrono::seconds limit, std::string_view problem) const {
    if (limit.count() == 0 || Clock::now() - since < limit) return;
    give_up(fmt::format("{} {} s", problem, limit.count()), response_.status != 0);
  }

  /// Names only the origin, because the rest of a URL may hold a signature.
  [[noreturn]] void give_up(std::string_view cause, bool connected) const {
    throw TransferError(fmt::format("cannot reach {}: {}", response_.origin, printable(trimmed(cause))),
                        connected);
  }

  /// Exceptions must not pass through libcurl.
  template <bool (CurlTransfer::*take)(std::string_view)>
  static std::size_t callback(char* data, std::size_t, std::size_t bytes, void* self) noexcept {
    auto& owner = *static_cast<CurlTransfer*>(self);
    try {
      const bool carry_on = (owner.*take)({data, bytes});
      owner.last_heard_ = Clock::now();
      return carry_on ? bytes : 0;
    } catch (...) {
      owner.failure_ = std::current_exception();
      return 0;
    }
  }

  static curl_socket_t open_socket(void* self, curlsocktype, curl_sockaddr* peer) noexcept {
    auto& owner = *static_cast<CurlTransfer*>(self);
    char address[NI_MAXHOST] = {};
    bool is_allowed = false;
    try {
      is_allowed = getnameinfo(&peer->addr, peer->addrlen, address, sizeof(address), nullptr, 0,
                               NI_NUMERICHOST) == 0 &&
                   owner.request_.may_connect(address);
    } catch (...) {
      owner.failure_ = std::current_exception();
    }
    (is_allowed ? owner.allowed_address_ : owner.refused_address_) = true;
    return is_allowed ? socket(peer->family, peer->socktype, peer->protocol) : CURL_SOCKET_BAD;
  }

  bool take_header(std::string_view line) {
    header_bytes_ += line.size();
    if (header_bytes_ > kMaxHeaderBytes)
      fail("{} sent more than {} KiB of headers", response_.origin, kMaxHeaderBytes >> 10);
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
      response_.status = static_cast<int>(status);
      response_.headers.clear();  // those of a 1xx response
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
    }
    return true;
  }

  bool take_body(std::string_view piece) {
    if (!response_.succeeded()) return take_other_body(piece);
    if (request_.on_bytes) request_.on_bytes(piece.size());
    if (request_.on_data) {
      request_.on_data(response_, piece);
    } else if (response_.body.append(piece).size() > request_.max_bytes) {
      fail("{} is larger than the limit of {} bytes", printable(request_.url), request_.max_bytes);
    }
    return true;
  }

  /// libcurl names a redirect's target only if the transfer has run to its end.
  bool take_other_body(std::string_view piece) {
    if (response_.body.size() < kMaxErrorBytes) response_.body += piece;
    other_bytes_ += piece.size();
    has_seen_enough_ = other_bytes_ > (response_.status / 100 == 3 ? kMaxRedirectBytes : kMaxErrorBytes);
    return !has_seen_enough_;
  }

  const HttpRequest& request_;
  HttpResponse response_;
  Clock::time_point last_heard_ = Clock::now();
  std::exception_ptr failure_;
  std::size_t header_bytes_ = 0;
  std::size_t other_bytes_ = 0;
  bool has_seen_enough_ = false;
  bool allowed_address_ = false;
  bool refused_address_ = false;
  char error_text_[CURL_ERROR_SIZE] = {};
  Owned<curl_slist, curl_slist_free_all> headers_;
  Owned<CURL, curl_easy_cleanup> handle_;
};

}  // namespace

HttpClient::HttpClient(std::stop_token stop) : stop_(std::move(stop)) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK) fail("cannot start libcurl: {}", curl_easy_strerror(kStarted));
  connections_ = std::shared_ptr<void>(curl_multi_init(), curl_multi_cleanup);
  if (!connections_) throw std::bad_alloc();
}

// Redirects are followed here because libcurl before 7.83 sends credentials on to another port or scheme.
HttpResponse HttpClient::send(const HttpRequest& request) {
  const Clock::time_point start = Clock::now();
  std::string url = request.url;
  std::string token = request.bearer_token;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    HttpResponse response = CurlTransfer(request, url, token).run(connections_.get(), start, stop_);
    if (response.redirect.empty() || (request.should_follow && !request.should_follow(response)))
      return response;
    url = response.redirect;
    if (http_origin(url) != response.origin) token.clear();
  }
  fail("{} redirects more than {} times", printable(request.url), kMaxRedirects);
}

std::string http_origin(const std::string& url) {
  const Owned<CURLU, curl_url_cleanup> parsed(curl_url());
  const bool valid = url.find('\0') == std::string::npos &&
                     curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = valid ? lower_case(url_part(parsed.get(), CURLUPART_SCHEME)) : "";
  if (scheme != "http" && scheme != "https") fail("'{}' is not a valid http or https URL", printable(url));
  return fmt::format("{}://{}:{}", scheme, lower_case(url_part(parsed.get(), CURLUPART_HOST)),
                     url_part(parsed.get(), CURLUPART_PORT));
}

bool has_host(const std::string& url, const std::string& host) {
  const std::string origin = http_origin(url);
  const std::size_t start = origin.find("://") + 3;
  const std::string own = origin.substr(start, origin.rfind(':') - start);
  return own == lower_case(host) || own == '[' + lower_case(host) + ']';
}

}  // namespace fovea
