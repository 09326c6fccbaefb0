#include <cmath>
#include <limits>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/gguf/format.h"

namespace fovea::gguf {
namespace {

template <typename To, typename From>
std::optional<To> convert(const From& from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (kIsList<To> && kIsList<From>) {
    To list;
    list.reserve(from.size());
    for (const auto& item : from) {
      const auto element = convert<typename To::value_type, typename From::value_type>(item);
      if (!element) return std::nullopt;
      list.push_back(*element);
    }
    return list;
  } else if constexpr (kIsList<To>) {
    const auto element = convert<typename To::value_type>(from);
    return element ? std::optional(To(1, *element)) : std::nullopt;
  } else if constexpr (!std::is_arithmetic_v<To> || !std::is_arithmetic_v<From>) {
    return std::nullopt;
  } else if constexpr (std::is_floating_point_v<To>) {
    return std::is_same_v<From, bool> ? std::nullopt : std::optional(static_cast<To>(from));
  } else {
    const auto number = static_cast<double>(from);
    const bool fits = number >= std::numeric_limits<To>::min() && number <= std::numeric_limits<To>::max();
    return fits && number == std::trunc(number) ? std::optional(static_cast<To>(number)) : std::nullopt;
  }
}

template <typename T>
std::string kind_of() {
  if constexpr (kIsList<T>) return "a list, each item " + kind_of<typename T::value_type>();
  if constexpr (std::is_same_v<T, bool>) return "true or false";
  if constexpr (std::is_same_v<T, int>) return "a whole number of at most 31 bits";
  return std::is_floating_point_v<T> ? "a number" : "a string";
}

}  // namespace

template <typename T>
T Metadata::get(const std::string& key) const {
  const auto entry = values_.find(key);
  if (entry == values_.end()) reject(key, "is missing");
  std::optional<T> value = std::visit([](const auto& stored) { return convert<T>(stored); }, entry->second);
  if (!value) reject(key, "must be " + kind_of<T>());
  return std::move(*value);
}

template bool Metadata::get(const std::string&) const;
template int Metadata::get(const std::string&) const;
template double Metadata::get(const std::string&) const;
template std::string Metadata::get(const std::string&) const;
template std::vector<bool> Metadata::get(const std::string&) const;
template std::vector<int> Metadata::get(const std::string&) const;
template std::vector<float> Metadata::get(const std::string&) const;
template std::vector<std::string> Metadata::get(const std::string&) const;

void Metadata::reject(const std::string& key, std::string_view problem) const {
  fail("{}: {} {}", file_, printable(key), problem);
}

}  // namespace fovea::gguf
