#pragma once

#include "chat/jinja/value.h"

// Reading the parts of a value. A part that is not there is undefined; a part of undefined is an error.
namespace fovea::jinja {

/// object.name, which prefers a method to an entry.
Value get_attribute(const Value& object, const Value& name);

/// object[key], which prefers an entry to a method.
Value get_item(const Value& object, const Value& key);

/// object[start:stop:step], with none for a bound that is left out.
Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step);

/// What a loop visits: a list's items, a mapping's keys or a string's characters.
List items_of(const Value& value);

/// A mapping's entries as (key, value) tuples.
List pairs_of(const Value& mapping);

}  // namespace fovea::jinja
