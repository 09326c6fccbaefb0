#include "chat/jinja/from_json.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.h"

namespace fovea::jinja {
namespace {

constexpr std::size_t kMostLevels = 48;
constexpr int kMostValues = 250'000;

/// Builds from the parser's events, so that the bounds apply before the memory is spent.
class Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Builder(std::string_view what) : what_(what) {}

  const Value& result() const { return result_; }

  bool null() override { return add(Value::none()); }
  bool boolean(bool value) override { return add(Value::boolean(value)); }
  bool number_integer(std::int64_t value) override { return add(Value::integer(value)); }
  bool number_unsigned(std::uint64_t value) override {
    const bool fits = value <= std::numeric_limits<std::int64_t>::max();
    return add(fits ? Value::integer(static_cast<std::int64_t>(value))
                    : Value::real(static_cast<double>(value)));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(Value::real(value)); }
  bool string(std::string& text) override { return add(Value::string(PromptText::literal(text))); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(Value::list(close().items)); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return add(Value::dict(close().entries)); }

  // A repeated key keeps its first place and its last value.
  bool key(std::string& name) override {
    Container& object = open_.back();
    const auto [place, is_new] = object.place_of_key.try_emplace(name, object.entries.size());
    if (is_new) object.entries.emplace_back(Value::string(PromptText::literal(name)), Value());
    object.current = place->second;
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    fail("{} is not valid JSON: see byte {}", what_, byte);
  }

 private:
  struct Container {
    List items;
    Dict entries;
    std::unordered_map<std::string, std::size_t> place_of_key;
    std::size_t current = 0;
  };

  bool open() {
    if (open_.size() == kMostLevels) fail("{} is nested more than {} levels deep", what_, kMostLevels);
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool add(Value value) {
    if (++values_ > kMostValues) fail("{} holds more than {} values", what_, kMostValues);
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Container& container = open_.back(); container.entries.empty()) {
      container.items.push_back(std::move(value));
    } else {
      container.entries[container.current].second = std::move(value);
    }
    return true;
  }

  std::string_view what_;
  std::vector<Container> open_;
  Value result_;
  int values_ = 0;
};

}  // namespace

Value from_json(std::string_view json, std::string_view what) {
  Builder builder(what);
  nlohmann::json::sax_parse(json, &builder);
  return builder.result();
}

}  // namespace fovea::jinja
