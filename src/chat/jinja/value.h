#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tokenizer/prompt_text.h"

namespace fovea::jinja {

class Value;
struct Arguments;

using List = std::vector<Value>;
using Dict = std::vector<std::pair<Value, Value>>;  ///< in order of insertion
using Function = std::function<Value(const Arguments&)>;

/// The only thing that a template can change. The render owns it, so one that holds itself does not leak.
struct Namespace {
  Dict attributes;
};

/// Python's sequences differ in how they print and compare, and a generator is true even when empty.
enum class ListKind : std::uint8_t { list, tuple, generator };

/// Fails if a template is about to make a value larger than any prompt.
void require_sane_size(std::size_t bytes);

/// A Python value as a template sees it. Immutable, and cheap to copy.
/// Size and nesting are bounded, so any recursion over a value is too.
class Value {
 public:
  enum class Type : std::uint8_t {
    undefined,
    none,
    boolean,
    integer,
    real,
    string,
    list,
    dict,
    space,
    function
  };

  Value() = default;

  /// `reason` is the message if the value is ever needed.
  static Value undefined(std::string reason);
  static Value none();
  static Value boolean(bool value);
  static Value integer(std::int64_t value);
  static Value real(double value);
  static Value string(PromptText text);
  static Value markup(std::string_view text);
  static Value list(List items, ListKind kind = ListKind::list);
  static Value dict(Dict entries);
  static Value space(Namespace& space);
  static Value function(Function body);

  /// A function that keeps `object` alive, and so counts as containing it.
  static Value method(Function body, const Value& object);

  Type type() const { return static_cast<Type>(data_.index()); }
  bool is(Type type) const { return this->type() == type; }
  bool is_whole() const { return is(Type::boolean) || is(Type::integer); }
  bool is_number() const { return is_whole() || is(Type::real); }
  bool is_true() const;
  ListKind list_kind() const { return list_kind_; }
  std::string_view type_name() const;
  std::size_t bytes() const { return bytes_; }

  // Each fails if the value is of another type.
  std::int64_t as_integer() const;
  double as_real() const;
  const PromptText& as_string() const;
  const List& as_list() const;
  const Dict& as_dict() const;
  Namespace& as_namespace() const;
  const Function& as_function() const;

  void require_defined() const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

  /// As Python's ==. Literal marks make no difference.
  bool operator==(const Value& other) const;

 private:
  template <typename T>
  using Shared = std::shared_ptr<const T>;
  using Data = std::variant<Shared<std::string>, std::nullptr_t, bool, std::int64_t, double,
                            Shared<PromptText>, Shared<List>, Shared<Dict>, Namespace*, Shared<Function>>;

  template <typename T>
  static Value holding(T data);
  void account_for(const Value& child);

  Data data_;                ///< in the order of Type
  std::uint32_t bytes_ = 0;  ///< with each shared part counted as often as it occurs
  std::uint8_t depth_ = 0;
  ListKind list_kind_ = ListKind::list;
};

/// Null if `key` is absent.
const Value* find_entry(const Dict& dict, const Value& key);
void set_entry(Dict& dict, Value key, Value value);

struct Arguments {
  List positional;
  std::vector<std::pair<std::string, Value>> keywords;

  /// One value for each of `names`, given by position or by keyword, and undefined where not given.
  /// Fails on any other argument.
  List bind(const std::vector<std::string_view>& names) const;
};

}  // namespace fovea::jinja
