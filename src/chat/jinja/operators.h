#pragma once

#include <string_view>

#include "chat/jinja/value.h"

namespace fovea::jinja {

/// `symbol` is one of + - * / // % ** ~. Integers have 64 bits, and fail where Python's would grow.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);

/// `symbol` is one of == != < <= > >=, "in" and "not in".
bool compare(std::string_view symbol, const Value& left, const Value& right);

bool is_less(const Value& left, const Value& right);
Value negate(const Value& value);

}  // namespace fovea::jinja
