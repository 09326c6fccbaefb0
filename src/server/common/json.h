#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fovea::server {

/// A value of a reply, held as its text: one line of valid UTF-8. Routes then compile quickly, and large
/// arrays need no tree.
class Json {
 public:
  using Sink = std::function<void(std::string_view)>;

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

  /// A value that may be too large to hold as text: `produce` makes it in pieces when it is written. Whatever
  /// it captures by reference must live until then.
  static Json deferred(std::function<void(const Sink&)> produce);
  /// An array of that kind, of `convert(item)` for each of the items.
  template <typename Item, typename Convert>
  static Json deferred_array(std::span<const Item> items, Convert convert) {
    return deferred([items, convert = std::move(convert)](const Sink& sink) {
      sink("[");
      for (const Item& item : items) {
        if (&item != items.data()) sink(",");
        convert(item).write(sink);
      }
      sink("]");
    });
  }

  /// For an object that lacks the key.
  Json& add(std::string_view key, const Json& value);
  /// For an array.
  Json& push(const Json& item);

  void write(const Sink& sink) const;
  /// All that write() gives, in one piece.
  std::string written() const;

  // These two are for a value with no deferred part.
  const std::string& text() const;
  /// An object of what lies at these distinct paths, such as "timings/cache_n", under the paths as keys.
  Json select(const std::vector<std::string>& paths) const;

 private:
  struct Deferred {
    std::size_t offset;  ///< in the text
    std::function<void(const Sink&)> produce;
  };

  /// Puts an entry before the closing bracket.
  Json& append(std::string_view label, const Json& value);

  std::string text_;
  std::vector<Deferred> deferred_;
};

}  // namespace fovea::server
