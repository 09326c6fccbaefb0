#include "base/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea {
namespace {

/// The indices of `members` by key, and among equal keys as written.
std::vector<std::uint32_t> order_by_key(const std::vector<const JsonValue*>& members) {
  std::vector<std::uint32_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::uint32_t at) -> const auto& { return members[at]->name; });
  return order;
}

/// A text less the contents of its long strings of plain ASCII, such as a picture in base64. nlohmann's lexer
/// would copy each of their bytes twice, one at a time.
class AbridgedJson {
 public:
  explicit AbridgedJson(std::string_view whole) : whole_(whole) {
    constexpr std::size_t kLongString = 4096;
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\'; };
    std::size_t copied = 0;
    for (std::size_t index = 0, open = whole.find('"'); open != whole.npos; ++index) {
      const std::size_t close = closing_quote(open);
      if (close == whole.npos) break;
      const std::string_view content = whole.substr(open + 1, close - open - 1);
      if (content.size() >= kLongString && std::ranges::all_of(content, is_plain)) {
        kept_ += whole.substr(copied, open + 1 - copied);
        cuts_.push_back({index, kept_.size(), content});
        copied = close;
      }
      open = whole.find('"', close + 1);
    }
    if (!cuts_.empty()) kept_ += whole.substr(copied);
  }

  std::string_view text() const { return cuts_.empty() ? whole_ : kept_; }

  /// The content of the next string or key, which the lexer has read as `lexed`.
  std::string next_string(std::string& lexed) {
    const bool is_cut = next_cut_ < cuts_.size() && cuts_[next_cut_].index == strings_;
    ++strings_;
    return is_cut ? std::string(cuts_[next_cut_++].content) : std::move(lexed);
  }

  /// Where a byte of text() is in the whole. Both count from 1.
  std::size_t original_byte(std::size_t byte) const {
    std::size_t original = byte;
    for (const Cut& cut : cuts_) original += cut.offset < byte ? cut.content.size() : 0;
    return original;
  }

 private:
  struct Cut {
    std::size_t index;   ///< among the strings and keys
    std::size_t offset;  ///< in text()
    std::string_view content;
  };

  std::size_t closing_quote(std::size_t quote) const {
    while ((quote = whole_.find('"', quote + 1)) != whole_.npos) {
      const std::size_t backslashes = quote - 1 - whole_.find_last_not_of('\\', quote - 1);
      if (backslashes % 2 == 0) break;
    }
    return quote;
  }

  std::string_view whole_;
  std::string kept_;
  std::vector<Cut> cuts_;
  std::size_t next_cut_ = 0;
  std::size_t strings_ = 0;
};

/// nlohmann's own tree has no limits, and its ordered objects take quadratic time to build.
class JsonTreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  using Kind = JsonValue::Kind;

  JsonTreeBuilder(std::deque<JsonValue>& values, AbridgedJson& source, std::string_view what,
                  JsonLimits limits)
      : values_(values), source_(source), what_(what), limits_(limits) {}

  bool null() override { return add(Kind::null, "null"); }
  bool boolean(bool value) override { return add(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return add(Kind::number, std::to_string(value), value); }
  bool number_unsigned(std::uint64_t value) override {
    return add(Kind::number, std::to_string(value), value);
  }
  bool number_float(double value, const std::string& text) override {
    std::string digits = text;
    std::ranges::replace(digits, ',', '.');  // the lexer writes the locale's decimal point
    return add(Kind::number, std::move(digits), value);
  }
  bool string(std::string& text) override { return add(Kind::string, source_.next_string(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return open(Kind::array); }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }

  bool key(std::string& name) override {
    key_ = source_.next_string(name);
    return true;
  }

  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool end_object() override {
    std::vector<const JsonValue*>& members = open_.back()->items;
    std::vector<std::uint32_t> order = order_by_key(members);
    for (std::size_t rank = order.size(); rank-- > 1;) {
      const JsonValue*& earlier = members[order[rank - 1]];
      const JsonValue*& later = members[order[rank]];
      if (earlier->name != later->name) continue;
      if (!limits_.allows_repeated_keys)
        fail("{} has the key {} twice at {}", what_, excerpt(later->name), open_.back()->path());
      earlier = std::exchange(later, nullptr);
    }
    if (std::erase(members, nullptr) > 0) order = order_by_key(members);
    if (members.size() > limits_.keys) fail("{} holds an object with more than {} keys", what_, limits_.keys);
    for (std::size_t rank = 0; rank < order.size(); ++rank)
      const_cast<JsonValue*>(members[rank])->sorted = order[rank];
    return end_array();
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (dynamic_cast<const nlohmann::json::out_of_range*>(&error) != nullptr)
      fail("{} holds a number that is too large", what_);
    fail("{} is not valid JSON: see byte {}", what_, source_.original_byte(byte));
  }

 private:
  bool add(Kind kind, std::string text, double real = 0) {
    if (values_.size() == limits_.values) fail("{} holds more than {} values", what_, limits_.values);
    JsonValue& value = values_.emplace_back(JsonValue{.kind = kind, .text = std::move(text), .real = real});
    if (open_.empty()) return true;
    JsonValue& parent = *open_.back();
    value.parent = &parent;
    value.name = parent.is(Kind::object) ? std::move(key_) : std::to_string(parent.items.size());
    parent.items.push_back(&value);
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == limits_.levels) fail("{} is nested more than {} levels deep", what_, limits_.levels);
    add(kind, "");
    open_.push_back(&values_.back());
    return true;
  }

  std::deque<JsonValue>& values_;
  AbridgedJson& source_;
  std::string_view what_;
  JsonLimits limits_;
  std::vector<JsonValue*> open_;
  std::string key_;
};

constexpr std::size_t kEscapeBytes = 6;
constexpr unsigned kHighSurrogates = 0xD800;
constexpr unsigned kLowSurrogates = 0xDC00;

/// Whether `text` begins with the escape of one of the 1,024 code units from `first` on.
bool starts_with_escape_of(std::string_view text, unsigned first) {
  if (text.size() < kEscapeBytes || !text.starts_with("\\u")) return false;
  unsigned unit = 0;
  std::from_chars(text.data() + 2, text.data() + kEscapeBytes, unit, 16);
  return (unit & ~0x3FFU) == first;
}

/// Unset if there are none.
std::optional<std::string> without_lone_surrogates(std::string_view json) {
  std::optional<std::string> mended;
  // Each step passes the escaped character too, which may be a backslash.
  for (std::size_t at = json.find('\\'); at != std::string_view::npos; at = json.find('\\', at + 2)) {
    const std::string_view rest = json.substr(at);
    const bool is_high = starts_with_escape_of(rest, kHighSurrogates);
    if (is_high && starts_with_escape_of(rest.substr(kEscapeBytes), kLowSurrogates)) {
      at += kEscapeBytes;
    } else if (is_high || starts_with_escape_of(rest, kLowSurrogates)) {
      if (!mended) mended.emplace(json);
      mended->replace(at, kEscapeBytes, "\\uFFFD");
    }
  }
  return mended;
}

}  // namespace

bool JsonValue::is_whole() const {
  return is(Kind::number) && std::floor(real) == real;
}

bool JsonValue::is_written_as_integer() const {
  return is(Kind::number) && text.find_first_of(".eE") == std::string::npos;
}

long double JsonValue::number() const {
  if (const auto value = as<std::int64_t>()) return *value;
  if (const auto value = as<std::uint64_t>()) return *value;
  return real;
}

const JsonValue* JsonValue::find(std::string_view key) const {
  if (!is(Kind::object)) return nullptr;
  const auto sorted_key = [&](const JsonValue* member) -> std::string_view {
    return items[member->sorted]->name;
  };
  const auto found = std::ranges::lower_bound(items, key, {}, sorted_key);
  return found != items.end() && sorted_key(*found) == key ? items[(*found)->sorted] : nullptr;
}

std::string JsonValue::path() const {
  constexpr std::size_t kMostShown = 80;
  if (!parent) return "#";
  std::string result = parent->path() + '/';
  for (std::size_t at = 0; at < name.size(); at += character_at(name, at).size) {
    if (at >= kMostShown) return result + "...";
    const char32_t code = character_at(name, at).code;
    result += code == '~' ? "~0" : code == '/' ? "~1" : code < ' ' ? " " : to_utf8(code);
  }
  return result;
}

std::string JsonValue::dump() const {
  if (is(Kind::string)) return json_string(text);
  if (!is(Kind::array) && !is(Kind::object)) return text;
  std::string result = is(Kind::array) ? "[" : "{";
  for (const JsonValue* item : items) {
    if (item != items.front()) result += ',';
    if (is(Kind::object)) result += json_string(item->name) + ':';
    result += item->dump();
  }
  return std::move(result) + (is(Kind::array) ? ']' : '}');
}

bool JsonValue::equals(const JsonValue& other) const {
  if (kind != other.kind || items.size() != other.items.size()) return false;
  for (std::size_t at = 0; at < items.size(); ++at) {
    const JsonValue* counterpart = is(Kind::object) ? other.find(items[at]->name) : other.items[at];
    if (counterpart == nullptr || !items[at]->equals(*counterpart)) return false;
  }
  return is(Kind::number) ? number() == other.number() : text == other.text;
}

JsonDocument::JsonDocument(std::string_view text, std::string_view what, JsonLimits limits) {
  // The lexer would take a zero byte for the end.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)
    fail("{} is not valid JSON: see byte {}", what, zero + 1);
  const std::optional<std::string> mended = without_lone_surrogates(text);
  AbridgedJson source(mended ? *mended : text);
  JsonTreeBuilder builder(values_, source, what, limits);
  nlohmann::json::sax_parse(source.text(), &builder);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace fovea
