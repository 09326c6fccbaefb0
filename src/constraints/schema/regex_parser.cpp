#include <charconv>

#include "constraints/schema/regex.h"

namespace fovea::schema {
namespace {

class RegexParser {
 public:
  RegexParser(std::string_view pattern, StepBudget& budget) : rest_(pattern), budget_(budget) {}

  Regex whole(Reading reading) {
    Regex regex = choice(reading);
    if (!rest_.empty()) throw Unenforceable("it has a ) without a (");
    return regex;
  }

 private:
  using Kind = Regex::Kind;

  void count_part() {
    if (++parts_ > kMostStates) throw Unenforceable(fmt::format("it has more than {} parts", kMostStates));
  }

  Regex choice(Reading reading) {
    Regex result{Kind::choice};
    do {
      count_part();
      Regex& sequence = result.parts.emplace_back();
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
        sequence.parts.push_back(repeated(atom(reading)));
        count_part();
      }
    } while (take(rest_, "|"));
    return result;
  }

  Regex repeated(Regex item) {
    Regex repeat{Kind::repeat};
    if (take(rest_, "+")) {
      repeat.least = 1;
    } else if (take(rest_, "?")) {
      repeat.most = 1;
    } else if (at_counts()) {
      take_counts(repeat);
    } else if (!take(rest_, "*")) {
      return item;
    }
    take(rest_, "?");  // laziness does not change what is found
    repeat.parts.push_back(std::move(item));
    return repeat;
  }

  bool at_counts() const {
    return rest_.size() > 1 && rest_[0] == '{' && (rest_[1] == ',' || (rest_[1] >= '0' && rest_[1] <= '9'));
  }

  void take_counts(Regex& repeat) {
    take(rest_, "{");
    repeat.most = repeat.least = count();
    if (take(rest_, ",")) repeat.most = rest_.starts_with('}') ? std::nullopt : std::optional(count());
    if (!take(rest_, "}") || repeat.most.value_or(repeat.least) < repeat.least) {
      throw Unenforceable("it has a bad count in braces");
    }
  }

  int count() {
    int value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) throw Unenforceable("it has a bad count in braces");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return value;
  }

  Regex atom(Reading reading) {
    if (take(rest_, "(")) return group(reading);
    if (take(rest_, "^") || take(rest_, "\\A")) return {Kind::start};
    if (take(rest_, "\\z") || take(rest_, "\\Z")) return {Kind::end};
    if (take(rest_, "$")) return {reading == Reading::narrow ? Kind::end : Kind::end_of_last_line};
    if (rest_[0] == '*' || rest_[0] == '+' || rest_[0] == '?' || at_counts()) {
      throw Unenforceable("it has a repeat with nothing to repeat");
    }
    Regex result{Kind::characters, {}, characters(reading)};
    budget_.spend(result.characters.size());
    return result;
  }

  CharSet characters(Reading reading) {
    if (take(rest_, "[")) return take_class(rest_, reading, budget_);
    if (take(rest_, "\\")) return take_escape(rest_, reading);
    const char32_t code = take_character(rest_);
    if (code != '.') return {{code, code}};
    if (reading == Reading::wide) return inverted({{'\n', '\n'}});
    return inverted({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}});
  }

  Regex group(Reading reading) {
    if (++depth_ > kMostLevels) throw Unenforceable(fmt::format("it nests more than {} groups", kMostLevels));
    Regex result;
    if (take(rest_, "?=")) {
      result.kind = Kind::ahead;
    } else if (take(rest_, "?!")) {
      result.kind = Kind::not_ahead;
      reading = opposite(reading);
    } else if (rest_.starts_with("?<=") || rest_.starts_with("?<!")) {
      throw Unenforceable("look-behind is not supported");
    } else if (take(rest_, "?<") || take(rest_, "?P<")) {
      while (!rest_.empty() && !take(rest_, ">")) take_character(rest_);
    } else if (!take(rest_, "?:") && rest_.starts_with('?')) {
      throw Unenforceable("flags and special groups are not supported");
    }
    result.parts.push_back(choice(reading));
    if (!take(rest_, ")")) throw Unenforceable("it has a ( without a )");
    --depth_;
    return result;
  }

  std::string_view rest_;
  StepBudget& budget_;
  std::size_t depth_ = 0;
  std::size_t parts_ = 0;
};

}  // namespace

Regex parse_regex(std::string_view pattern, Reading reading, StepBudget& budget) {
  return RegexParser(pattern, budget).whole(reading);
}

std::optional<Regex> repeated_class(std::string_view pattern, StepBudget& budget) {
  using enum Regex::Kind;
  try {
    const Regex whole = parse_regex(pattern, Reading::narrow, budget);
    const std::vector<Regex>& parts = whole.parts[0].parts;
    const bool is_anchored =
        whole.parts.size() == 1 && parts.size() == 3 && parts[0].kind == start && parts[2].kind == end;
    if (!is_anchored || parts[1].kind != repeat || parts[1].parts[0].kind != characters) return std::nullopt;
    return parts[1];
  } catch (const Unenforceable&) {
    return std::nullopt;
  }
}

}  // namespace fovea::schema
