#pragma once

#include <optional>

#include "chat/jinja/value.h"

namespace fovea::jinja {

/// Python's str(). Undefined gives the empty string.
PromptText to_text(const Value& value);

/// The arguments of Python's json.dumps.
struct JsonStyle {
  std::optional<PromptText> indent;
  PromptText item_separator = PromptText::markup(", ");
  PromptText key_separator = PromptText::markup(": ");
  bool ensure_ascii = false;
  bool sort_keys = false;
};

PromptText to_json(const Value& value, const JsonStyle& style);

}  // namespace fovea::jinja
