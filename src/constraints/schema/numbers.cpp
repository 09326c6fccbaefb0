#include "constraints/schema/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace fovea::schema {
namespace {

constexpr std::size_t kMostDigits = 20;      // on each side of the point, unless the range needs more
constexpr std::size_t kExactDigits = 15;     // a double holds them, so a validator's division is exact
constexpr long double kExactBelow = 0x1p53;  // every integer is a double

const Bound* tightest(const MergedSchema& shape, bool is_lower) {
  const auto rank = [&](const Bound& bound) {
    return std::pair(is_lower ? bound.keyword->number() : -bound.keyword->number(), bound.is_exclusive);
  };
  const Bound* best = nullptr;
  for (const Bound& bound : shape.bounds) {
    if (bound.is_lower == is_lower && (!best || rank(bound) > rank(*best))) best = &bound;
  }
  return best;
}

RangeEnd range_end(std::string_view digits, bool is_exclusive) {
  const bool has_minus = digits.starts_with('-');
  if (has_minus) digits.remove_prefix(1);
  const std::size_t point = std::min(digits.find('.'), digits.size());
  return {has_minus, std::string(digits.substr(0, point)),
          std::string(digits.substr(std::min(point + 1, digits.size()))), is_exclusive};
}

/// A reader rounds the answer to a double, which could carry it onto an excluded end or over an end that no
/// double equals. Such an end moves inward to the next double.
RangeEnd range_end(const Bound& bound, bool is_whole) {
  const JsonValue& number = *bound.keyword;
  if (is_whole && number.is_written_as_integer()) return range_end(number.text, bound.is_exclusive);
  auto value = number.real;
  if (bound.is_exclusive || (number.is_written_as_integer() && std::abs(number.number()) > kExactBelow)) {
    const double most = std::numeric_limits<double>::max();
    value = std::nextafter(value, bound.is_lower ? most : -most);
  }
  return range_end(decimal_digits(value), bound.is_exclusive && value == number.number());
}

/// Enough digits to reach a range that is very large or very small.
void widen_digits(NumberRange& range, const Bound& bound) {
  const RangeEnd& end = *range.ends[bound.is_lower ? 0 : 1];
  if (end.is_negative != bound.is_lower)
    range.whole_digits = std::max(range.whole_digits, end.whole.size() + 1);
  const std::size_t zeros = end.fraction.find_first_not_of('0');
  if (range.fraction_digits > 0 && bound.keyword->number() != 0 && end.whole == "0" &&
      zeros != std::string::npos) {
    range.fraction_digits = std::max(range.fraction_digits, zeros + kMostDigits);
  }
}

NumberRange range_of(const MergedSchema& shape, bool is_whole) {
  NumberRange range{{}, kMostDigits, is_whole ? 0 : kMostDigits};
  for (const bool is_lower : {true, false}) {
    const Bound* bound = tightest(shape, is_lower);
    if (!bound) continue;
    range.ends[is_lower ? 0 : 1] = range_end(*bound, is_whole);
    widen_digits(range, *bound);
  }
  return range;
}

/// Whether dividing any integer by `step` in doubles gives an integer, as it does for 0.1 and 0.01.
bool divides_integers(double step) {
  return step < 1 && step > 1e-15 && std::abs(std::fma(step, std::round(1 / step), -1)) <= 0x1p-54;
}

}  // namespace

const Automaton& Numbers::of(const MergedSchema& shape) {
  const bool is_whole =
      !(shape.types & kFraction) || std::ranges::any_of(shape.multiples, &JsonValue::is_whole);
  NumberRange range = range_of(shape, is_whole);
  int parts_of_one = 0;
  for (const JsonValue* multiple : shape.multiples) {
    const auto step = multiple->real;
    if (multiple->is_whole()) {
      const std::int64_t whole = step < 1e15 ? static_cast<std::int64_t>(step) : range.divisor;
      const std::int64_t factor = whole / std::gcd(whole, range.divisor);
      const bool fits =
          step < 1e15 && static_cast<double>(factor) * static_cast<double>(range.divisor) < 1e15;
      if (!source_.require(fits, *multiple, "it must be below 1e15")) continue;
      range.divisor *= factor;
    } else if (!is_whole && (step == 0.5 || step == 0.25 || step == 0.125)) {
      parts_of_one = std::gcd(parts_of_one, static_cast<int>(1 / step));
    } else if (!is_whole || !divides_integers(step)) {
      source_.refuse(*multiple, "validators divide in binary, and reject multiples of such a fraction");
      continue;
    }
    range.whole_digits = kExactDigits;
  }
  try {
    return cached(range, parts_of_one);
  } catch (const Unenforceable& error) {
    source_.refuse(shape.multiples.empty() ? *shape.bounds[0].keyword : *shape.multiples[0], error.what());
    return cached(range_of(shape, is_whole), 0);
  }
}

const Automaton& Numbers::cached(const NumberRange& range, int parts_of_one) {
  const std::pair key(range, parts_of_one);
  if (const auto known = automata_.find(key); known != automata_.end()) return known->second;
  StepBudget& budget = source_.budget();
  if (!range.ends[0] && !range.ends[1] && range.fraction_digits > 0 && parts_of_one == 0) {
    static const Automaton any_number = [] {
      StepBudget own;
      return regex_automaton(R"(^-?(0|[1-9]\d{0,19})(\.\d{1,20})?([eE][+-]?\d\d?)?$)", Reading::narrow, own);
    }();
    return any_number;
  }
  Automaton automaton = range_automaton(range, budget);
  if (parts_of_one > 0) {
    const char* fractions = parts_of_one == 2   ? "0|5"
                            : parts_of_one == 4 ? "0|25|5|75"
                                                : "0|[16]25|25|[38]75|5|75";
    const std::string pattern = fmt::format(R"(^-?\d+(\.({})0*)?$)", fractions);
    automaton = intersection(automaton, regex_automaton(pattern, Reading::narrow, budget), budget);
  }
  return automata_[key] = std::move(automaton);
}

bool allows_number(const MergedSchema& shape, const JsonValue& number) {
  const auto is_within = [&](const Bound& bound) {
    if (number.number() == bound.keyword->number())
      return !bound.is_exclusive && canonical(number) == canonical(*bound.keyword);
    return (number.number() > bound.keyword->number()) == bound.is_lower;
  };
  const auto divides = [&](const JsonValue* step) {
    if (std::abs(number.number()) >= kExactBelow) return false;
    if (step->is_written_as_integer()) return std::fmod(number.number(), step->number()) == 0;
    const double quotient = number.real / step->real;
    return std::isfinite(quotient) && quotient == std::floor(quotient);
  };
  return std::ranges::all_of(shape.bounds, is_within) && std::ranges::all_of(shape.multiples, divides);
}

bool has_empty_range(const MergedSchema& shape) {
  const Bound* lower = tightest(shape, true);
  const Bound* upper = tightest(shape, false);
  if (!lower || !upper) return false;
  if (lower->keyword->number() == upper->keyword->number()) return lower->is_exclusive || upper->is_exclusive;
  return lower->keyword->number() > upper->keyword->number();
}

}  // namespace fovea::schema
