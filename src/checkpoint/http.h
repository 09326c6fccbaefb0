#pragma once

#include <cstddef>
#include <stop_token>
#include <string>

namespace fovea {

/// The body of an http(s) URL, following redirects. Fails on any status but 200, or beyond `max_bytes`.
std::string http_get(const std::string& url, std::size_t max_bytes, const std::stop_token& stop = {});

}  // namespace fovea
