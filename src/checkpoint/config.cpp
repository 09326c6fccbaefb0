#include "checkpoint/config.h"

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/mapped_file.h"

namespace fovea {
namespace {

using Json = nlohmann::json;

constexpr int kMaxSize = 1 << 24;
constexpr int kMostJsonValues = 2'000'000;  // a safetensors header has about eight for each tensor

/// A value in memory is many times its text, so brackets and commas are counted before a tree is paid for.
bool has_too_many_values(std::string_view json) {
  int values = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < json.size() && values <= kMostJsonValues; ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (!is_in_string && (c == '[' || c == '{' || c == ',')) ++values;
  }
  return values > kMostJsonValues;
}

std::string describe(const Json& value) {
  if (value.is_array()) return "a list";
  if (value.is_object()) return "an object";
  return printable(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

[[noreturn]] void reject_value(const Config& config, std::string_view key, std::string_view expected,
                               const Json& value) {
  config.reject(key, fmt::format("must be {}, not {}", expected, describe(value)));
}

std::optional<std::int64_t> whole_number(const Json& value) {
  if (value.is_number_unsigned() && !std::in_range<std::int64_t>(value.get<std::uint64_t>())) return {};
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (!value.is_number_float()) return {};
  const auto number = value.get<double>();
  if (number != std::trunc(number) || std::abs(number) >= 0x1p63) return {};
  return static_cast<std::int64_t>(number);
}

template <std::integral T>
T integer_between(const Config& config, std::string_view key, const Json& value, T low, T high) {
  const std::optional<std::int64_t> number = whole_number(value);
  if (number && *number >= low && *number <= high) return static_cast<T>(*number);
  const bool wrong_kind = !value.is_number() || std::fmod(value.get<double>(), 1.0) != 0;
  reject_value(config, key, wrong_kind ? "an integer" : fmt::format("from {} to {}", low, high), value);
}

template <typename T>
T convert(const Config& config, std::string_view key, const Json& value) {
  if constexpr (std::same_as<T, bool>) {
    if (!value.is_boolean()) reject_value(config, key, "true or false", value);
    return value.get<bool>();
  } else if constexpr (std::integral<T>) {
    return integer_between(config, key, value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  } else if constexpr (std::same_as<T, double>) {
    if (!value.is_number()) reject_value(config, key, "a number", value);
    return value.get<double>();
  } else if constexpr (std::same_as<T, std::string>) {
    if (!value.is_string()) reject_value(config, key, "a string", value);
    return value.get<std::string>();
  } else {
    using Item = typename T::value_type;
    if (!value.is_array()) return T{convert<Item>(config, key, value)};
    T items;
    for (const Json& item : value) {
      items.push_back(convert<Item>(config, fmt::format("{}[{}]", key, items.size()), item));
    }
    return items;
  }
}

}  // namespace

Config::Config() : object_(std::make_shared<Json>(Json::object())), file_("configuration") {}

Config Config::from_file(const std::filesystem::path& path) {
  const std::string contents = read_file(path);
  refuse_lfs_pointer(contents, path);
  return from_json(contents, path.string());
}

Config Config::from_json(std::string_view json, std::string name) {
  if (has_too_many_values(json)) fail("{} holds more than {} values", name, kMostJsonValues);
  Config config;
  try {
    config.object_ = std::make_shared<Json>(Json::parse(json));
  } catch (const Json::parse_error& error) {
    if (error.byte > json.size()) fail("{} is not valid JSON: it ends too early", name);
    fail("{} is not valid JSON: there is a mistake at byte {}", name, error.byte);
  } catch (const Json::out_of_range&) {
    fail("{} is not valid JSON: a number is too large", name);
  }
  if (!config.object_->is_object())
    fail("{} must hold a JSON object, not {}", name, describe(*config.object_));
  config.file_ = std::move(name);
  return config;
}

Config Config::with_defaults(std::string_view json) const {
  Config config = *this;
  config.defaults_ = std::make_shared<const Json>(Json::parse(json));
  return config;
}

void Config::set(std::string_view path, const Setting& value) {
  // Copying every time would be quadratic in a file's keys.
  if (object_.use_count() > 1) object_ = std::make_shared<Json>(*object_);
  Json* place = const_cast<Json*>(object_.get());  // none is made const
  for (std::size_t dot = 0; (dot = path.find('.')) != path.npos; path.remove_prefix(dot + 1))
    place = &(*place)[path.substr(0, dot)];
  std::visit([&](const auto& held) { (*place)[path] = held; }, value);
}

bool Config::has(std::string_view key) const {
  return find(key) != nullptr;
}

bool Config::has_section(std::string_view key) const {
  return has(key) && find(key)->is_object();
}

bool Config::has_text(std::string_view key) const {
  return has(key) && find(key)->is_string();
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> names;
  for (const auto& item : object_->items()) {
    if (!item.value().is_null()) names.push_back(item.key());
  }
  return names;
}

template <typename T>
T Config::get(std::string_view key) const {
  if (!has(key)) reject(key, "is missing");
  return convert<T>(*this, key, *find(key));
}

template bool Config::get(std::string_view) const;
template int Config::get(std::string_view) const;
template double Config::get(std::string_view) const;
template std::string Config::get(std::string_view) const;
template std::vector<int> Config::get(std::string_view) const;
template std::vector<std::int64_t> Config::get(std::string_view) const;
template std::vector<double> Config::get(std::string_view) const;
template std::vector<std::string> Config::get(std::string_view) const;

int Config::size(std::string_view key) const {
  if (!has(key)) reject(key, "is missing");
  return integer_between(*this, key, *find(key), 1, kMaxSize);
}

Config Config::section(std::string_view key) const {
  if (has(key)) return nested(*find(key), key);
  Config empty;
  empty.file_ = file_;
  empty.prefix_ = fmt::format("{}{}.", prefix_, key);
  return empty;
}

std::vector<Config> Config::sections(std::string_view key) const {
  std::vector<Config> items;
  if (!has(key)) return items;
  if (!find(key)->is_array()) reject_value(*this, key, "a list", *find(key));
  for (const Json& item : *find(key)) items.push_back(nested(item, fmt::format("{}[{}]", key, items.size())));
  return items;
}

void Config::reject(std::string_view key, std::string_view problem) const {
  fail("{}: {} {}", file_, printable(prefix_ + std::string(key)), printable(problem));
}

const Json* Config::find(std::string_view key) const {
  const Json& home = defaults_ && !object_->contains(key) ? *defaults_ : *object_;
  const auto entry = home.find(key);
  return entry == home.end() || entry->is_null() ? nullptr : &*entry;
}

Config Config::nested(const Json& value, std::string_view key) const {
  if (!value.is_object()) reject_value(*this, key, "an object", value);
  Config child = *this;
  // The value may be one of the defaults, which the child must then keep alive.
  const bool is_default = defaults_ && !object_->contains(key.substr(0, key.find('[')));
  child.object_ = std::shared_ptr<const Json>(is_default ? defaults_ : object_, &value);
  child.defaults_.reset();
  child.prefix_ = fmt::format("{}{}.", prefix_, key);
  return child;
}

}  // namespace fovea
