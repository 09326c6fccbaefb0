#pragma once

#include <memory>
#include <string_view>

namespace fovea {

namespace grammar {
struct Rules;
}

/// The texts that an answer may be. Copies share it, and it serves any model on any thread.
class Grammar {
 public:
  /// JSON that the schema accepts. Fails on a keyword that cannot be enforced, and names it.
  static Grammar from_json_schema(std::string_view schema);
  static Grammar any_json_object();
  /// llama.cpp's notation. The rule `root` is the answer.
  static Grammar from_gbnf(std::string_view text);

  explicit Grammar(std::shared_ptr<const grammar::Rules> rules) : rules_(std::move(rules)) {}

  const grammar::Rules& rules() const { return *rules_; }

 private:
  std::shared_ptr<const grammar::Rules> rules_;
};

}  // namespace fovea
