#pragma once

#include <string>

namespace fovea {

/// Whether a numeric IPv4 or IPv6 address lies on the public internet. An IPv6 address that carries an IPv4
/// address is judged by that too. False for any other text.
bool is_public_address(const std::string& address);

}  // namespace fovea
