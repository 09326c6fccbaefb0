#include "server/common/json_tree.h"

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "server/common/field.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostLevels = 64;   // copying and printing recurse
constexpr std::size_t kMostKeys = 65536;  // an object that keeps its order finds a key by scanning
constexpr int kMostValues = 1'000'000;    // a value in memory is many times its text

/// The library's own builder copies all that an ordered object holds whenever the object grows, so a large
/// value inside many objects would be copied hundreds of times. This one makes each object once its size is
/// known.
class TreeBuilder final : public nlohmann::ordered_json::json_sax_t {
 public:
  using Node = nlohmann::ordered_json;

  explicit TreeBuilder(const Field& field) : field_(field) {}

  Node take_root() { return std::move(root_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close().values); }
  bool start_object(std::size_t /*size*/) override { return open(); }

  // A repeated key keeps its first place and its last value.
  bool key(std::string& name) override {
    Level& level = levels_.back();
    level.next = level.places.try_emplace(std::move(name), level.values.size()).first->second;
    if (level.places.size() > kMostKeys)
      field_.refuse(fmt::format("holds an object with more than {} keys", kMostKeys));
    return true;
  }

  bool end_object() override {
    Level level = close();
    std::vector<const std::string*> keys(level.places.size());
    for (const auto& [name, place] : level.places) keys[place] = &name;
    Node::object_t members;
    members.reserve(keys.size());
    for (std::size_t place = 0; place < keys.size(); ++place)
      members.emplace_back(*keys[place], std::move(level.values[place]));
    return add(std::move(members));
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/, const Node::exception& error) override {
    if (dynamic_cast<const Node::out_of_range*>(&error) != nullptr)
      field_.refuse("holds a number that is too large");
    field_.refuse(fmt::format("is not valid JSON: see byte {}", byte));
  }

 private:
  struct Level {
    Node::array_t values;
    std::map<std::string, std::size_t> places;  ///< in `values`, of an object's keys
    std::size_t next = 0;                       ///< the place of the coming value
  };

  bool open() {
    if (levels_.size() == kMostLevels)
      field_.refuse(fmt::format("is nested more than {} levels deep", kMostLevels));
    levels_.emplace_back();
    return true;
  }

  Level close() {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    return level;
  }

  bool add(Node value) {
    if (levels_.empty()) {
      root_ = std::move(value);
      return true;
    }
    if (++values_ > kMostValues) field_.refuse(fmt::format("holds more than {} values", kMostValues));
    Level& level = levels_.back();
    if (level.next == level.values.size()) level.values.emplace_back();
    level.values[level.next] = std::move(value);
    level.next = level.values.size();
    return true;
  }

  const Field& field_;
  std::vector<Level> levels_;
  Node root_;
  int values_ = 0;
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

}  // namespace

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

nlohmann::ordered_json parse_json_tree(std::string_view text, const Field& field) {
  TreeBuilder builder(field);
  const std::optional<std::string> mended = without_lone_surrogates(text);
  nlohmann::ordered_json::sax_parse(mended ? *mended : text, &builder);
  return builder.take_root();
}

}  // namespace fovea::server
