#include "chat/jinja/access.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/strings.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;

Value missing(const Value& object, const Value& key) {
  object.require_defined();
  return Value::undefined(fmt::format("{} has no {}", object.type_name(), excerpt(to_text(key).str())));
}

/// Where each character starts, and then where the last one ends.
std::vector<std::size_t> character_bounds(std::string_view text) {
  spend_on_items(text.size());
  std::vector<std::size_t> bounds{0};
  while (bounds.back() < text.size())
    bounds.push_back(bounds.back() + character_at(text, bounds.back()).size);
  return bounds;
}

std::optional<Value> find_item(const Value& object, const Value& key) {
  if (object.is(Type::dict) || object.is(Type::space)) {
    const Value* entry =
        find_entry(object.is(Type::dict) ? object.as_dict() : object.as_namespace().attributes, key);
    return entry == nullptr ? std::nullopt : std::optional(*entry);
  }
  const bool is_string = object.is(Type::string);
  if (!key.is_whole() ||
      !(is_string || (object.is(Type::list) && object.list_kind() != ListKind::generator))) {
    return std::nullopt;
  }
  const auto size = static_cast<std::int64_t>(is_string ? count_characters(object.as_string().str())
                                                        : object.as_list().size());
  const std::int64_t index = key.as_integer() + (key.as_integer() < 0 ? size : 0);
  if (index < 0 || index >= size) return std::nullopt;
  if (!is_string) return object.as_list()[index];
  return get_slice(object, Value::integer(index), Value::integer(index + 1), Value::none());
}

struct Stride {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step;
};

Stride resolve_slice(std::int64_t size, const Value& start, const Value& stop, const Value& step) {
  const std::int64_t by = step.is(Type::none) ? 1 : std::clamp(step.as_integer(), -size - 1, size + 1);
  if (by == 0) fail("the step of a slice cannot be zero");
  const std::int64_t lowest = by > 0 ? 0 : -1;
  const std::int64_t highest = size + lowest;
  const auto resolve = [&](const Value& bound, std::int64_t fallback) {
    if (bound.is(Type::none)) return fallback;
    return std::clamp(bound.as_integer() + (bound.as_integer() < 0 ? size : 0), lowest, highest);
  };
  const std::int64_t first = resolve(start, by > 0 ? lowest : highest);
  const std::int64_t last = resolve(stop, by > 0 ? highest : lowest);
  const std::int64_t distance = by > 0 ? last - first : first - last;
  return {first, distance <= 0 ? 0 : (distance - 1) / std::abs(by) + 1, by};
}

}  // namespace

Value get_attribute(const Value& object, const Value& name) {
  if (std::optional<Value> method = find_method(object, name.as_string().str())) return *method;
  std::optional<Value> item = find_item(object, name);
  return item ? *item : missing(object, name);
}

Value get_item(const Value& object, const Value& key) {
  std::optional<Value> item = find_item(object, key);
  if (!item && key.is(Type::string)) item = find_method(object, key.as_string().str());
  return item ? *item : missing(object, key);
}

Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (object.is(Type::string)) {
    const PromptText& text = object.as_string();
    const std::vector<std::size_t> bounds = character_bounds(text.str());
    const Stride stride = resolve_slice(std::ssize(bounds) - 1, start, stop, step);
    PromptText result;
    for (std::int64_t i = 0, at = stride.first; i < stride.count; ++i, at += stride.step) {
      const std::size_t size = bounds[at + 1] - bounds[at];
      result.append(std::string_view(text.str()).substr(bounds[at], size),
                    text.has_literal(bounds[at], size));
    }
    return Value::string(std::move(result));
  }
  if (object.list_kind() == ListKind::generator) object.fail_expecting("a list");
  const Stride stride = resolve_slice(std::ssize(object.as_list()), start, stop, step);
  List items;
  for (std::int64_t i = 0; i < stride.count; ++i)
    items.push_back(object.as_list()[stride.first + i * stride.step]);
  return Value::list(std::move(items), object.list_kind());
}

List items_of(const Value& value) {
  List items;
  if (value.is(Type::dict)) {
    for (const auto& entry : value.as_dict()) items.push_back(entry.first);
  } else if (value.is(Type::string)) {
    const PromptText& text = value.as_string();
    require_sane_size(text.size() * sizeof(Value));
    spend(text.size());
    for (std::size_t at = 0; at < text.size(); at += items.back().as_string().size()) {
      items.push_back(Value::string(text.substr(at, character_at(text.str(), at).size)));
    }
  } else if (!value.is(Type::undefined)) {
    items = value.as_list();
  }
  return items;
}

List pairs_of(const Value& mapping) {
  spend(mapping.as_dict().size());
  List pairs;
  for (const auto& [key, value] : mapping.as_dict())
    pairs.push_back(Value::list({key, value}, ListKind::tuple));
  return pairs;
}

}  // namespace fovea::jinja
