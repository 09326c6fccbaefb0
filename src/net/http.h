#pragma once

// One-call HTTP requests. They are built on HttpClient, which wraps libcurl.

#include <cstddef>
#include <stop_token>
#include <string>

#include "fovea/types/fetch.h"

namespace fovea {

/// The body of an http(s) URL, following redirects. Fails on any status but 200, or beyond `max_bytes`.
/// Gives up after 30 seconds of silence or two minutes in all.
std::string http_get(const std::string& url, std::size_t max_bytes, const std::stop_token& stop = {});

/// The same for an untrusted URL, with the limits on hosts and addresses that `options` sets.
std::string http_get_guarded(const std::string& url, const FetchOptions& options);

/// Posts JSON and returns the answer's body, however long the server works on it. Fails on any status but
/// 200.
std::string http_post_json(const std::string& url, const std::string& body, const std::stop_token& stop = {});

/// Whether a numeric IPv4 or IPv6 address lies on the public internet. An IPv6 address that carries an IPv4
/// address is judged by that too. False for any other text.
bool is_public_address(const std::string& address);

}  // namespace fovea
