#pragma once

// The parser for JSON that comes from a caller: request bodies, tools, template variables and schemas.

#include <charconv>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

/// A node of a JsonDocument. An object keeps its keys in order, and finds one by binary search.
struct JsonValue {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  /// In an object's i-th member, the index of the member with the i-th smallest key. This saves a vector.
  std::uint32_t sorted = 0;
  const JsonValue* parent = nullptr;
  std::string name;                     ///< its key or index in the parent
  std::string text;                     ///< a string's content, or any other scalar as it was written
  double real = 0;                      ///< a number, rounded
  std::vector<const JsonValue*> items;  ///< elements or members

  bool is(Kind other) const { return kind == other; }
  bool is_true() const { return is(Kind::boolean) && text == "true"; }
  bool is_false() const { return is(Kind::boolean) && text == "false"; }
  bool is_whole() const;
  bool is_written_as_integer() const;

  /// Set if it is written as an integer that fits the type.
  template <typename Integer>
  std::optional<Integer> as() const {
    constexpr std::size_t kLongest = 20;
    if (!is(Kind::number) || text.size() > kLongest) return std::nullopt;
    Integer value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && *end == '\0' ? std::optional(value) : std::nullopt;
  }
  /// Exact for a double and for a 64-bit integer.
  long double number() const;

  /// Null unless this is an object with that key.
  const JsonValue* find(std::string_view key) const;
  /// A JSON pointer, shortened for a one-line message.
  std::string path() const;
  /// As JSON, without white space.
  std::string dump() const;
  /// Compares numbers by value, and objects in any order.
  bool equals(const JsonValue& other) const;
};

/// Checked while parsing, so that they bound both memory and later recursion.
struct JsonLimits {
  std::size_t levels = 64;
  std::size_t values = 1'000'000;
  std::size_t keys = SIZE_MAX;       ///< in one object
  bool allows_repeated_keys = true;  ///< such a key keeps its first place and its last value
};

class JsonDocument {
 public:
  /// Error messages begin with `what`. An escaped lone surrogate, which a client leaves when it cuts a string
  /// inside an emoji, becomes U+FFFD.
  explicit JsonDocument(std::string_view text, std::string_view what = "the text", JsonLimits limits = {});
  JsonDocument(JsonDocument&&) = default;

  const JsonValue& root() const { return values_.front(); }
  /// Makes paths start at `value`, as if it were a document of its own.
  void detach(const JsonValue& value) { const_cast<JsonValue&>(value).parent = nullptr; }

 private:
  std::deque<JsonValue> values_;
};

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace fovea
