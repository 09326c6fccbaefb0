#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace fovea::schema {

/// A value that knows its place. Unlike nlohmann's, an object both keeps its order and finds a key quickly.
struct Json {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  const Json* parent = nullptr;
  std::string name;                  ///< its key or index in the parent
  std::string text;                  ///< a string's content, or any other scalar as it was written
  long double number = 0;            ///< a double or a 64-bit integer
  std::vector<const Json*> items;    ///< elements or members, as written
  std::vector<const Json*> by_name;  ///< members, sorted

  bool is(Kind other) const { return kind == other; }
  bool is_true() const { return is(Kind::boolean) && text == "true"; }
  bool is_false() const { return is(Kind::boolean) && text == "false"; }
  bool is_whole() const;
  bool is_written_as_integer() const;

  /// Null unless this is an object with that key.
  const Json* find(std::string_view key) const;
  /// A JSON pointer, fit for a one-line message.
  std::string path() const;
  /// Equal for values that JSON Schema calls equal.
  std::string canonical() const;
};

class Document {
 public:
  explicit Document(std::string_view text);
  Document(const Document&) = delete;

  const Json& root() const { return values_.front(); }

 private:
  std::deque<Json> values_;
};

/// Without an exponent: a whole number exactly, and any other in the fewest digits that read back as it.
std::string decimal_digits(double number);

/// `text` as a JSON string.
std::string json_string(std::string_view text);

}  // namespace fovea::schema
