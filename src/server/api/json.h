#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fovea::server {

/// A value of a reply, held as its text: one line of valid UTF-8. This spares the routes the JSON library's
/// templates, and large arrays a tree.
class Json {
 public:
  Json() : text_("null") {}
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral Integer>
  Json(Integer value) : text_(std::to_string(value)) {}
  Json(float value);  ///< null unless finite
  Json(double value);
  Json(std::string_view value);  ///< bytes that are not UTF-8 become U+FFFD
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}

  /// `text` must be JSON.
  static Json verbatim(std::string text);
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array(std::initializer_list<Json> items = {});

  template <typename Range>
  static Json array_of(const Range& items) {
    Json result = array();
    for (const auto& item : items) result.push(item);
    return result;
  }

  /// For an object that lacks the key.
  Json& add(std::string_view key, const Json& value);
  /// For an array.
  Json& push(const Json& item);

  /// An object of what lies at these paths, such as "timings/cache_n", under the paths as keys.
  Json select(const std::vector<std::string>& paths) const;

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

bool is_utf8(std::string_view bytes);

}  // namespace fovea::server
