#include "chat/jinja/value.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "chat/jinja/budget.h"

namespace fovea::jinja {
namespace {

constexpr std::size_t kMaxBytes = std::size_t{64} << 20;
constexpr int kDeepestValue = 64;

}  // namespace

void require_sane_size(std::size_t bytes) {
  if (bytes > kMaxBytes) fail("a value is larger than {} MiB", kMaxBytes >> 20);
}

template <typename T>
Value Value::holding(T data) {
  Value value;
  value.data_.emplace<T>(std::move(data));
  return value;
}

void Value::account_for(const Value& child) {
  if (child.depth_ == kDeepestValue) fail("a value is nested more than {} levels deep", kDeepestValue);
  depth_ = std::max<std::uint8_t>(depth_, child.depth_ + 1);
  bytes_ += sizeof(Value) + child.bytes_;
  require_sane_size(bytes_);
}

Value Value::undefined(std::string reason) {
  return holding(std::make_shared<const std::string>(std::move(reason)));
}

Value Value::none() {
  return holding(nullptr);
}

Value Value::boolean(bool value) {
  return holding(value);
}

Value Value::integer(std::int64_t value) {
  return holding(value);
}

Value Value::real(double value) {
  return holding(value);
}

Value Value::string(PromptText text) {
  require_sane_size(text.size());
  Value value = holding(std::make_shared<const PromptText>(std::move(text)));
  value.bytes_ = static_cast<std::uint32_t>(value.as_string().size());
  return value;
}

Value Value::markup(std::string_view text) {
  return string(PromptText::markup(text));
}

Value Value::list(List items, ListKind kind) {
  Value value = holding(std::make_shared<const List>(std::move(items)));
  value.list_kind_ = kind;
  for (const Value& item : value.as_list()) value.account_for(item);
  return value;
}

Value Value::dict(Dict entries) {
  Value value = holding(std::make_shared<const Dict>(std::move(entries)));
  for (const auto& [key, item] : value.as_dict()) {
    value.account_for(key);
    value.account_for(item);
  }
  return value;
}

Value Value::space(Namespace& space) {
  return holding(&space);
}

Value Value::function(Function body) {
  return holding(std::make_shared<const Function>(std::move(body)));
}

Value Value::method(Function body, const Value& object) {
  Value value = function(std::move(body));
  value.account_for(object);
  return value;
}

bool Value::is_true() const {
  if (is(Type::undefined) || is(Type::none)) return false;
  if (is_number()) return as_real() != 0;
  if (is(Type::string)) return as_string().size() != 0;
  if (is(Type::list)) return list_kind_ == ListKind::generator || !as_list().empty();
  return !is(Type::dict) || !as_dict().empty();
}

std::string_view Value::type_name() const {
  static constexpr std::array kTypes = {"undefined", "none", "a boolean", "an integer",  "a float",
                                        "a string",  "",     "a mapping", "a namespace", "a function"};
  static constexpr std::array kLists = {"a list", "a tuple", "a generator"};
  return is(Type::list) ? kLists[static_cast<std::size_t>(list_kind_)] : kTypes[data_.index()];
}

std::int64_t Value::as_integer() const {
  if (!is_whole()) fail_expecting("an integer");
  return is(Type::boolean) ? std::get<bool>(data_) : std::get<std::int64_t>(data_);
}

double Value::as_real() const {
  if (!is_number()) fail_expecting("a number");
  return is(Type::real) ? std::get<double>(data_) : static_cast<double>(as_integer());
}

const PromptText& Value::as_string() const {
  if (!is(Type::string)) fail_expecting("a string");
  return *std::get<Shared<PromptText>>(data_);
}

const List& Value::as_list() const {
  if (!is(Type::list)) fail_expecting("a list");
  return *std::get<Shared<List>>(data_);
}

const Dict& Value::as_dict() const {
  if (!is(Type::dict)) fail_expecting("a mapping");
  return *std::get<Shared<Dict>>(data_);
}

Namespace& Value::as_namespace() const {
  if (!is(Type::space)) fail_expecting("a namespace");
  return *std::get<Namespace*>(data_);
}

const Function& Value::as_function() const {
  if (!is(Type::function)) fail_expecting("a function");
  return *std::get<Shared<Function>>(data_);
}

void Value::require_defined() const {
  if (!is(Type::undefined)) return;
  const Shared<std::string>& reason = std::get<Shared<std::string>>(data_);
  fail("{}", reason ? *reason : "a value is missing");
}

void Value::fail_expecting(std::string_view expected) const {
  require_defined();
  fail("expected {}, got {}", expected, type_name());
}

bool Value::operator==(const Value& other) const {
  spend_on_items(1);
  if (is_whole() && other.is_whole()) return as_integer() == other.as_integer();
  if (is_number() && other.is_number()) return as_real() == other.as_real();
  if (type() != other.type()) return false;
  if (is(Type::undefined) || data_ == other.data_) return true;
  if (is(Type::string)) {
    if (bytes_ == other.bytes_) spend_on_bytes(bytes_);
    return as_string().str() == other.as_string().str();
  }
  if (is(Type::list)) return list_kind_ == other.list_kind_ && as_list() == other.as_list();
  if (!is(Type::dict) || as_dict().size() != other.as_dict().size()) return false;
  return std::ranges::all_of(as_dict(), [&](const auto& entry) {
    const Value* counterpart = find_entry(other.as_dict(), entry.first);
    return counterpart != nullptr && *counterpart == entry.second;
  });
}

const Value* find_entry(const Dict& dict, const Value& key) {
  const auto found = std::ranges::find(dict, key, &Dict::value_type::first);
  return found == dict.end() ? nullptr : &found->second;
}

void set_entry(Dict& dict, Value key, Value value) {
  const auto found = std::ranges::find(dict, key, &Dict::value_type::first);
  if (found == dict.end()) {
    dict.emplace_back(std::move(key), std::move(value));
  } else {
    found->second = std::move(value);
  }
}

List Arguments::bind(const std::vector<std::string_view>& names) const {
  if (positional.size() > names.size())
    fail("expected at most {} arguments, got {}", names.size(), positional.size());
  List values = positional;
  values.resize(names.size());
  for (const auto& [keyword, value] : keywords) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, keyword) - names.begin());
    if (index == names.size() || index < positional.size()) fail("unexpected argument '{}'", keyword);
    values[index] = value;
  }
  return values;
}

}  // namespace fovea::jinja
