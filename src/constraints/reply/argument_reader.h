#pragma once

#include <memory>
#include <string>

#include "constraints/reply/shape.h"

namespace fovea::reply {

/// Turns one call's arguments into JSON as they stream. It expects a text of Tool::arguments, but no input is
/// an error. What it has given is always the start of the whole JSON.
class ArgumentReader {
 public:
  virtual ~ArgumentReader() = default;

  /// Appends to `json` whatever this byte settles. Returns true if the arguments end with it.
  virtual bool take(char byte, std::string& json) = 0;
};

std::unique_ptr<ArgumentReader> argument_reader(ArgumentNotation notation, const Tool& tool);

}  // namespace fovea::reply
