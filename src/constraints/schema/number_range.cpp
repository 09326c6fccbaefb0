#include "constraints/schema/number_range.h"

#include <algorithm>

namespace fovea::schema {
namespace {

/// The DFA state after some characters of a number.
struct Numeral {
  enum class Part : std::uint8_t { start, whole, lone_zero, fraction };

  Part part = Part::start;
  bool is_negative = false;
  bool is_negative_zero = false;
  std::size_t digits = 0;       ///< in this part
  std::array<int, 2> orders{};  ///< of the digits against each end's: -1, 0 or 1
  std::int64_t remainder = 0;
  int zeros = 0;  ///< that have followed a multiple

  auto operator<=>(const Numeral&) const = default;
};

class NumeralReader {
 public:
  /// A divisor's trailing zeros are counted, which takes far fewer states than its remainders would.
  explicit NumeralReader(const NumberRange& range) : range_(range), modulus_(range.divisor) {
    for (; modulus_ % 10 == 0; modulus_ /= 10) ++zeros_;
  }

  template <typename Edge>
  bool operator()(const Numeral& numeral, Edge edge) const {
    const bool in_fraction = numeral.part == Part::fraction;
    if (numeral.part == Part::start && !numeral.is_negative) edge('-', '-', Numeral{Part::start, true, true});
    if (numeral.digits > 0 && !in_fraction && range_.fraction_digits > 0)
      edge('.', '.', after_point(numeral));
    const std::size_t most = in_fraction ? range_.fraction_digits : whole_digits(numeral.is_negative);
    if (numeral.part != Part::lone_zero && numeral.digits < most) {
      for (char digit = '0'; digit <= '9'; ++digit) edge(digit, digit, after_digit(numeral, digit));
    }
    return accepts(numeral);
  }

 private:
  using Part = Numeral::Part;

  /// The end on `side`, if only its digits can decide against a number of this sign.
  const RangeEnd* rival(std::size_t side, bool is_negative) const {
    const std::optional<RangeEnd>& end = range_.ends[side];
    return end && end->is_negative == is_negative ? &*end : nullptr;
  }

  std::size_t whole_digits(bool is_negative) const {
    const std::optional<RangeEnd>& far = range_.ends[is_negative ? 0 : 1];
    if (!far) return range_.whole_digits;
    return far->is_negative == is_negative ? std::min(range_.whole_digits, far->whole.size()) : 0;
  }

  Numeral after_digit(Numeral numeral, char digit) const {
    const bool in_fraction = numeral.part == Part::fraction;
    for (const std::size_t side : {0, 1}) {
      const RangeEnd* end = rival(side, numeral.is_negative);
      if (!end) continue;
      const std::string& digits = in_fraction ? end->fraction : end->whole;
      const char theirs = numeral.digits < digits.size() ? digits[numeral.digits] : '0';
      if (numeral.orders[side] == 0) numeral.orders[side] = (digit > theirs) - (digit < theirs);
      if (!in_fraction && numeral.digits >= digits.size()) numeral.orders[side] = 1;
    }
    if (numeral.part == Part::start) numeral.part = digit == '0' ? Part::lone_zero : Part::whole;
    numeral.is_negative_zero = numeral.is_negative_zero && digit == '0';
    numeral.zeros = digit == '0' && numeral.remainder == 0 ? std::min(numeral.zeros + 1, zeros_) : 0;
    numeral.remainder = (numeral.remainder * 10 + (digit - '0')) % modulus_;
    ++numeral.digits;
    return numeral;
  }

  Numeral after_point(Numeral numeral) const {
    for (const std::size_t side : {0, 1}) {
      const RangeEnd* end = rival(side, numeral.is_negative);
      if (end && numeral.digits < end->whole.size()) numeral.orders[side] = -1;
    }
    numeral.part = Part::fraction;
    numeral.digits = 0;
    return numeral;
  }

  bool accepts(const Numeral& numeral) const {
    if (numeral.digits == 0 || numeral.is_negative_zero || numeral.remainder != 0) return false;
    if (numeral.zeros < zeros_ && numeral.part != Part::lone_zero) return false;
    const Numeral last = numeral.part == Part::fraction ? numeral : after_point(numeral);
    for (const std::size_t side : {0, 1}) {
      const RangeEnd* end = rival(side, last.is_negative);
      if (!end) continue;
      const int magnitude =
          last.orders[side] == 0 && last.digits < end->fraction.size() ? -1 : last.orders[side];
      const int inward = (side == 0) != last.is_negative ? magnitude : -magnitude;
      if (inward < (end->is_exclusive ? 1 : 0)) return false;
    }
    return true;
  }

  const NumberRange& range_;
  std::int64_t modulus_;
  int zeros_ = 0;
};

}  // namespace

Automaton range_automaton(const NumberRange& range, StepBudget& budget) {
  return explore(Numeral{}, budget, NumeralReader(range));
}

}  // namespace fovea::schema
