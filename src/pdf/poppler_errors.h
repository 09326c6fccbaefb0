#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "pdf/protocol.h"

namespace fovea::pdf {

/// Its message is for the user.
class RenderFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The first message of each kind.
using Flaws = std::map<Flaw, std::string>;

/// Starts to collect poppler's errors, except the harmless ones.
void listen_to_poppler();

/// The first error since the last call, in printable ASCII. Empty if there was none.
std::string take_poppler_error();

/// `cause` may be empty.
[[noreturn]] void fail_as_damaged(const std::string& cause);

}  // namespace fovea::pdf
