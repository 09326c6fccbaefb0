#include "server/guard.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "base/hash.h"
#include "base/strings.h"
#include "server/api_error.h"
#include "server/web/web_page.h"

namespace fovea::server {
namespace {

constexpr std::array<std::string_view, 3> kOpenPaths = {"/", "/health", "/v1/health"};
constexpr std::array<std::string_view, 2> kModelListPaths = {"/models", "/v1/models"};

bool contains(const auto& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

std::string digest(std::string_view key) {
  return Hasher().add(key).finish();
}

/// HOST[:PORT] of SCHEME://HOST[:PORT].
std::string authority_of(const std::string& origin) {
  const std::size_t mark = origin.find("://");
  return mark == std::string::npos ? "" : origin.substr(mark + 3);
}

std::string without_port(const std::string& authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

/// Whether public DNS cannot resolve it. Containers call their host NAME.internal.
bool is_local_name(const std::string& host) {
  in6_addr address{};
  return host == "localhost" || host.ends_with(".localhost") || host.ends_with(".internal") ||
         inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_same_origin(const Request& request) {
  // Only the browser knows, if a proxy has rewritten Host.
  if (const std::string site = request.header("sec-fetch-site"); !site.empty()) return site == "same-origin";
  const std::string authority = authority_of(lower_case(request.header("origin")));
  return !authority.empty() && authority == lower_case(request.header("host"));
}

void answer_preflight(Exchange& exchange) {
  // A * would leave out Authorization.
  const std::string wanted = exchange.request().header("access-control-request-headers");
  exchange.set_header("Access-Control-Allow-Headers", wanted.empty() ? "*" : wanted);
  exchange.set_header("Access-Control-Allow-Methods", "GET, POST, DELETE, OPTIONS");
  exchange.set_header("Access-Control-Max-Age", "600");
  exchange.reply(200, "", "");
}

bool remove_prefix(std::string& path, const std::string& prefix) {
  if (path != prefix && !path.starts_with(prefix + '/')) return false;
  path = path == prefix ? "/" : path.substr(prefix.size());
  return true;
}

}  // namespace

AccessGuard::AccessGuard(AccessOptions options, bool is_on_tcp)
    : options_(std::move(options)), is_on_tcp_(is_on_tcp) {
  for (const std::string& key : options_.keys) key_digests_.push_back(digest(key));
  for (std::string& host : options_.hosts) host = without_port(lower_case(host));
  for (std::string& origin : options_.origins) {
    origin = lower_case(origin);
    if (origin.ends_with('/')) origin.pop_back();
    options_.hosts.push_back(without_port(authority_of(origin)));
  }
}

bool AccessGuard::admit(Exchange& exchange) const {
  Request& request = exchange.request();
  // First, since the path decides the form of an error.
  const bool has_prefix = remove_prefix(request.path, options_.path_prefix);
  check_host(request);
  check_origin(exchange);
  if (request.method == "OPTIONS") {
    answer_preflight(exchange);
    return false;
  }
  const bool is_open = has_prefix && request.method == "GET" &&
                       (contains(kOpenPaths, request.path) ||
                        (!options_.guards_model_list && contains(kModelListPaths, request.path)) ||
                        find_web_file(request.path) != nullptr);
  request.key = key_of(request);
  if (!is_open && !key_digests_.empty() && request.key == 0) {
    exchange.set_header("WWW-Authenticate", "Bearer");
    throw ApiError(401, "Invalid API Key");
  }
  if (!has_prefix) throw ApiError(404, "File Not Found");
  return true;
}

// Against DNS rebinding, which makes a foreign page same-origin, so that only Host reveals it. This applies
// on every address: a container listens on 0.0.0.0 while its port is published on loopback.
void AccessGuard::check_host(const Request& request) const {
  if (!is_on_tcp_ || !key_digests_.empty() || contains(options_.origins, "*") ||
      contains(options_.hosts, "*"))
    return;
  const std::string host = without_port(lower_case(request.header("host")));
  if (host.empty() || is_local_name(host) || contains(options_.hosts, host)) return;
  throw ApiError(403, "a server with no API key does not answer as " + host +
                          "; start it with --allowed-hosts " + host + ", or with --api-key");
}

void AccessGuard::check_origin(Exchange& exchange) const {
  const Request& request = exchange.request();
  exchange.set_header("Vary", "Origin");
  if (!request.headers.contains("origin")) return;
  const std::string origin = request.header("origin");
  const bool key_is_enough = !key_digests_.empty() && options_.origins.empty();
  if (!key_is_enough && !contains(options_.origins, "*") && !contains(options_.origins, lower_case(origin)) &&
      !is_same_origin(request)) {
    throw ApiError(403, "pages from " + origin + " may not use this server; allow them with --cors-origins");
  }
  exchange.set_header("Access-Control-Allow-Origin", origin);
  exchange.set_header("Access-Control-Allow-Credentials", "true");
  exchange.set_header("Access-Control-Expose-Headers", "Retry-After, Fovea-Notice");
}

// Digests are compared, so that the time tells nothing even of a key's length.
int AccessGuard::key_of(const Request& request) const {
  constexpr std::string_view kBearer = "bearer ";
  std::string authorization = request.header("authorization");
  if (starts_with_any_case(authorization, kBearer)) authorization.erase(0, kBearer.size());
  int found = 0;
  for (const std::string& offered : {digest(request.header("x-api-key")), digest(trimmed(authorization))}) {
    for (int number = 1; const std::string& key : key_digests_) {
      if (CRYPTO_memcmp(offered.data(), key.data(), key.size()) == 0) found = number;
      ++number;
    }
  }
  return found;
}

}  // namespace fovea::server
