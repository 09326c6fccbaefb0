#pragma once

#include <string_view>

#include "constraints/grammar/matcher.h"

namespace fovea::grammar {

/// Whether the whole of `text` is one of the grammar's.
inline bool accepts(const Grammar& grammar, std::string_view text) {
  Matcher matcher(grammar);
  return matcher.read(text) && matcher.is_complete();
}

}  // namespace fovea::grammar
