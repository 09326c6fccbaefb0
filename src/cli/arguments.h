#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "cli/options.h"

namespace fovea::cli {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// `arguments` leaves out the program's name. Throws UsageError.
Command parse_arguments(std::vector<std::string> arguments);

}  // namespace fovea::cli
