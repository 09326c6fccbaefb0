#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "chat/jinja/value.h"

namespace fovea::jinja {

using Builtin = Value (*)(const Value& subject, const Arguments& arguments);

/// subject | name(arguments)
Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments);

/// The filters that go through a sequence's items. Null for any other name.
Builtin find_sequence_filter(std::string_view name);

/// subject is name(arguments)
bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments);

/// A method of a string or a mapping, bound to `object`.
std::optional<Value> find_method(const Value& object, std::string_view name);

/// Jinja's and transformers' global functions. `namespaces` owns those that the template makes.
std::optional<Value> find_global(std::string_view name, std::deque<Namespace>& namespaces);

/// An optional argument was neither left out nor none.
inline bool is_given(const Value& argument) {
  return !argument.is(Value::Type::undefined) && !argument.is(Value::Type::none);
}

}  // namespace fovea::jinja
