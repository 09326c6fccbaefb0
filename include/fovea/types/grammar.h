#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

namespace fovea {

namespace grammar {
struct Rules;
}

enum class Notation : std::uint8_t { json_schema, gbnf };

/// A grammar for constrained decoding. Copies share it, and it works with any model on any thread.
class Grammar {
 public:
  /// JSON that the schema accepts. Fails on a keyword that cannot be enforced, and names it.
  static Grammar from_json_schema(std::string_view schema);
  static Grammar any_json_object();
  /// llama.cpp's notation. The rule `root` is the answer.
  static Grammar from_gbnf(std::string_view text);

  // The rest is for the engine.
  using Loader = std::function<Grammar(const std::stop_token&)>;

  explicit Grammar(std::shared_ptr<const grammar::Rules> rules) : rules_(std::move(rules)) {}
  explicit Grammar(std::shared_ptr<const Loader> loader) : loader_(std::move(loader)) {}

  /// A copy that holds its rules. One that has only a loader needs this before rules().
  Grammar loaded(const std::stop_token& stop) const { return loader_ ? (*loader_)(stop) : *this; }
  const grammar::Rules& rules() const { return *rules_; }

 private:
  std::shared_ptr<const grammar::Rules> rules_;
  std::shared_ptr<const Loader> loader_;
};

}  // namespace fovea
