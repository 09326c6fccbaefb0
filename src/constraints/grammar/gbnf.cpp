// llama.cpp's notation for grammars. A rule ends where the next begins, so lines may break anywhere.

#include <algorithm>
#include <charconv>
#include <map>
#include <string>

#include "base/error.h"
#include "base/strings.h"
#include "base/utf8.h"
#include "constraints/grammar/builder.h"
#include "constraints/grammar/characters.h"
#include "constraints/grammar/rules.h"

namespace fovea::grammar {
namespace {

constexpr std::size_t kLongestGbnf = std::size_t{1} << 20;
constexpr int kDeepestGroup = 200;

bool is_in_name(char32_t c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

class GbnfParser {
 public:
  explicit GbnfParser(std::string_view text) : text_(text) {}

  Grammar parse() {
    for (skip_space(); at_ < text_.size();) read_rule();
    for (const auto& [name, rule] : named_) {
      if (!rule.is_defined) refuse(rule.place, fmt::format("the rule {} is not defined", excerpt(name)));
    }
    if (!named_.contains("root")) fail("the grammar has no rule named 'root'");
    try {
      return builder_.finish(named_.at("root").node);
    } catch (const LeftRecursion& cycle) {
      for (const auto& [name, rule] : named_) {
        if (rule.node == Node{cycle.alias})
          refuse(rule.place, fmt::format("the rule {} is left-recursive; use * or + instead", excerpt(name)));
      }
      throw;
    }
  }

 private:
  struct NamedRule {
    Node node;
    std::size_t place;  ///< of its definition, or until then its first use
    bool is_defined = false;
  };

  [[noreturn]] void refuse(std::size_t place, std::string_view reason) const {
    fail("line {} of the grammar: {}", 1 + std::ranges::count(text_.substr(0, place), '\n'), reason);
  }

  [[noreturn]] void expected(std::string_view what) const {
    const std::string_view line = rest().substr(0, rest().find_first_of("\r\n"));
    refuse(at_, fmt::format("expected {}, not {}", what, rest().empty() ? "the end" : excerpt(line)));
  }

  std::string_view rest() const { return text_.substr(at_); }

  bool take(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  void skip_space() {
    while (at_ < text_.size()) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (!take("#")) return;
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    }
  }

  std::string_view read_name() {
    const std::string_view name = rest().substr(0, skip_forward(text_, at_, is_in_name) - at_);
    at_ += name.size();
    skip_space();
    return name;
  }

  NamedRule& rule_named(std::string_view name, std::size_t place) {
    const auto known = named_.find(name);
    return known != named_.end() ? known->second
                                 : named_.emplace(name, NamedRule{builder_.declare(), place}).first->second;
  }

  void read_rule() {
    const std::size_t start = at_;
    const std::string_view name = read_name();
    if (name.empty()) expected("a rule's name");
    if (!take("::=")) expected("'::='");
    NamedRule& rule = rule_named(name, start);
    if (rule.is_defined) refuse(start, fmt::format("the rule {} is defined twice", excerpt(name)));
    rule = {rule.node, start, true};
    builder_.define(rule.node, read_alternatives(0));
  }

  Node read_alternatives(int depth) {
    if (depth > kDeepestGroup) refuse(at_, fmt::format("groups are nested over {} deep", kDeepestGroup));
    std::vector<Node> alternatives;
    do {
      std::vector<Node> parts;
      while (const std::optional<Node> item = read_item(depth)) parts.push_back(with_repeats(*item));
      alternatives.push_back(builder_.sequence(std::move(parts)));
    } while (take("|"));
    return builder_.choice(std::move(alternatives));
  }

  /// Nothing where the sequence ends.
  std::optional<Node> read_item(int depth) {
    skip_space();
    const std::size_t start = at_;
    if (rest().empty() || rest().starts_with('|') || rest().starts_with(')')) return std::nullopt;
    if (take("\"")) return read_literal(start);
    if (take("[")) return read_class(start);
    if (take(".")) return builder_.one_of(inverted({}));
    if (take("(")) {
      const Node group = read_alternatives(depth + 1);
      if (!take(")")) refuse(start, "'(' is never closed");
      return group;
    }
    if (take("<") || take("!<"))
      refuse(start, "token references are not supported; write the token's text in double quotes");
    const std::string_view name = read_name();
    if (name.empty()) expected("a name, a quoted text, a class or a group");
    if (!take("::=")) return rule_named(name, start).node;
    at_ = start;
    return std::nullopt;
  }

  Node with_repeats(Node item) {
    for (skip_space();; skip_space()) {
      if (take("*")) {
        item = builder_.repeat(item, 0, std::nullopt);
      } else if (take("+")) {
        item = builder_.repeat(item, 1, std::nullopt);
      } else if (take("?")) {
        item = builder_.optional(item);
      } else if (take("{")) {
        const std::optional<int> least = read_count();
        if (!least) expected("a count");
        const std::optional<int> most = take(",") ? read_count() : least;
        if (!take("}")) expected("'}'");
        if (most && most < least) refuse(at_, fmt::format("{{{},{}}} counts backwards", *least, *most));
        item = builder_.repeat(item, *least, most);
      } else {
        return item;
      }
    }
  }

  std::optional<int> read_count() {
    skip_space();
    const std::string_view digits = rest().substr(0, rest().find_first_not_of("0123456789"));
    if (digits.empty()) return std::nullopt;
    int count = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), count).ec != std::errc())
      refuse(at_, fmt::format("the count {} is too large", excerpt(digits)));
    at_ += digits.size();
    skip_space();
    return count;
  }

  Node read_literal(std::size_t start) {
    std::string bytes;
    while (!take("\"")) {
      const char32_t code = read_character(start);
      if (code >= 0xD800 && code <= 0xDFFF) refuse(at_, "a surrogate is not a character");
      bytes += to_utf8(code);
    }
    return builder_.literal(bytes);
  }

  Node read_class(std::size_t start) {
    const bool is_negated = take("^");
    std::vector<CharRange> ranges;
    while (!take("]")) {
      const char32_t first = read_character(start);
      const char32_t last = !rest().starts_with("-]") && take("-") ? read_character(start) : first;
      if (last < first) refuse(at_, "a range of characters runs backwards");
      ranges.push_back({first, last});
    }
    return builder_.one_of(is_negated ? inverted(united(std::move(ranges))) : std::move(ranges));
  }

  /// `start` is where the literal or class was opened.
  char32_t read_character(std::size_t start) {
    if (rest().empty()) refuse(start, fmt::format("'{}' is never closed", text_[start]));
    if (take("\r\n") || take("\\n")) return '\n';
    if (take("\\r")) return '\r';
    if (take("\\t")) return '\t';
    if (take("\\x")) return read_code(2);
    if (take("\\u")) return read_code(4);
    if (take("\\U")) return read_code(8);
    if (take("\\") && rest().substr(0, 1).find_first_of("\\\"[]-^") != 0)
      refuse(at_, "unknown escape " + excerpt(text_.substr(at_ - 1, 2)));
    const Utf8Character character = character_at(text_, at_);
    at_ += character.size;
    return character.code;
  }

  char32_t read_code(std::size_t digits) {
    const std::string_view hex = rest().substr(0, digits);
    std::uint32_t code = 0;
    const char* end = std::from_chars(hex.data(), hex.data() + hex.size(), code, 16).ptr;
    if (static_cast<std::size_t>(end - hex.data()) != digits)
      expected(fmt::format("{} hexadecimal digits", digits));
    if (code > kLastCode) refuse(at_, fmt::format("U+{:X} is beyond Unicode", code));
    at_ += digits;
    return code;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  GrammarBuilder builder_;
  std::map<std::string_view, NamedRule> named_;
};

}  // namespace
}  // namespace fovea::grammar

fovea::Grammar fovea::Grammar::from_gbnf(std::string_view text) {
  if (text.size() > grammar::kLongestGbnf) fail("the grammar has over {} bytes", grammar::kLongestGbnf);
  require_utf8(text, "the grammar");
  return grammar::GbnfParser(without_byte_order_mark(text)).parse();
}
