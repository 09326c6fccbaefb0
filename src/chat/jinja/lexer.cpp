#include "chat/jinja/lexer.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/strings.h"

namespace fovea::jinja {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kLongestName = 256;  // each use copies or compares it, for the price of one step

bool is_digit(char32_t code) {
  return code >= '0' && code <= '9';
}

bool is_name_character(char32_t code) {
  return is_digit(code) || code == '_' || (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
}

/// Jinja reads every kind of line ending as \n, and drops one from the end of the template.
std::string unify_newlines(std::string_view source) {
  std::string result;
  for (std::size_t at = 0; at < source.size(); ++at) {
    if (source.substr(at, 2) != "\r\n") result += source[at] == '\r' ? '\n' : source[at];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

class JinjaLexer {
 public:
  JinjaLexer(std::string_view source, std::string_view name) : source_(source), name_(name) {}

  std::vector<JinjaToken> run() && {
    while (at_ < source_.size()) {
      read_text();
      if (at_ < source_.size()) read_tag();
    }
    emit(JinjaToken::Kind::end, "");
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return source_.substr(at_); }
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  void emit(JinjaToken::Kind kind, std::string_view text) {
    tokens_.push_back({kind, std::string(text), line_});
  }

  void move_to(std::size_t position) {
    line_ += static_cast<int>(std::count(source_.begin() + at_, source_.begin() + position, '\n'));
    at_ = position;
  }

  bool accept(std::string_view text) {
    if (!rest().starts_with(text)) return false;
    move_to(at_ + text.size());
    return true;
  }

  void skip(CharacterTest test) { move_to(skip_forward(source_, at_, test)); }

  std::size_t next_tag() const {
    for (std::size_t at = source_.find('{', at_); at < source_.size() - 1; at = source_.find('{', at + 1)) {
      if (std::string_view("{%#").find(source_[at + 1]) != kNowhere) return at;
    }
    return source_.size();
  }

  void read_text() {
    const std::size_t begin = at_;
    move_to(next_tag());
    std::string_view text = source_.substr(begin, at_ - begin);
    const std::size_t blank_from = skip_backward(text, text.size(), is_space);
    if (peek(2) == '-') {
      text = text.substr(0, blank_from);
    } else if (peek() == '{' && peek(1) != '{' && peek(2) != '+') {
      const std::size_t line_start = text.rfind('\n') + 1;
      const bool starts_line = line_start > 0 || begin == 0 || source_[begin - 1] == '\n';
      if (starts_line && blank_from <= line_start) text = text.substr(0, line_start);
    }
    if (!text.empty()) emit(JinjaToken::Kind::text, text);
  }

  void read_tag() {
    const char type = peek(1);
    move_to(at_ + (peek(2) == '-' || peek(2) == '+' ? 3 : 2));
    if (type == '#') return skip_comment();
    const int first_line = line_;
    emit(type == '{' ? JinjaToken::Kind::begin_output : JinjaToken::Kind::begin_statement, "");
    open_braces_ = 0;
    for (skip(is_space); open_braces_ > 0 || !accept_tag_end(type == '{' ? "}}" : "%}"); skip(is_space)) {
      if (at_ == source_.size()) fail_at(name_, first_line, "a tag is not closed");
      read_token();
    }
    emit(JinjaToken::Kind::end_tag, "");
  }

  void skip_comment() {
    const std::size_t close = source_.find("#}", at_);
    if (close == kNowhere) fail_at(name_, line_, "a comment is not closed");
    const bool has_sign = close > at_ && (source_[close - 1] == '-' || source_[close - 1] == '+');
    move_to(has_sign ? close - 1 : close);
    accept_tag_end("#}");
  }

  bool accept_tag_end(const std::string& closer) {
    const bool trims_newline = closer != "}}";
    if (accept("-" + closer)) {
      skip(is_space);
      return true;
    }
    if (trims_newline && accept("+" + closer)) return true;
    if (!accept(closer)) return false;
    if (trims_newline) accept("\n");
    return true;
  }

  void read_token() {
    if (peek() == '"' || peek() == '\'') return read_string();
    if (is_digit(peek())) return read_number();
    const std::size_t begin = at_;
    skip(is_name_character);
    if (at_ - begin > kLongestName)
      fail_at(name_, line_, fmt::format("a name is longer than {} characters", kLongestName));
    if (at_ > begin) return emit(JinjaToken::Kind::name, source_.substr(begin, at_ - begin));
    for (const std::string_view symbol : {"//", "**", "==", "!=", "<=", ">="}) {
      if (accept(symbol)) return emit(JinjaToken::Kind::symbol, symbol);
    }
    const std::string_view symbol = rest().substr(0, character_at(source_, at_).size);
    if (std::string_view("+-*/%~<>=()[]{}.,:|").find(symbol) == kNowhere) {
      fail_at(name_, line_, "unexpected " + excerpt(symbol));
    }
    if (symbol == "{") ++open_braces_;
    if (symbol == "}") --open_braces_;
    accept(symbol);
    emit(JinjaToken::Kind::symbol, symbol);
  }

  void read_number() {
    const CharacterTest in_digits = [](char32_t code) { return is_digit(code) || code == '_'; };
    const std::size_t begin = at_;
    const bool is_index = source_[begin - 1] == '.';  // as in parts.0.1
    skip(in_digits);
    if (!is_index && is_digit(peek(1)) && accept(".")) skip(in_digits);
    const std::size_t exponent_at = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(exponent_at))) {
      move_to(at_ + exponent_at);
      skip(in_digits);
    }
    emit(JinjaToken::Kind::number, source_.substr(begin, at_ - begin));
    std::erase(tokens_.back().text, '_');
  }

  void read_string() {
    const int first_line = line_;
    const std::string_view quote = rest().substr(0, 1);
    accept(quote);
    std::string text;
    while (!accept(quote)) {
      if (at_ == source_.size()) fail_at(name_, first_line, "a string is not closed");
      if (accept("\\")) {
        text += read_escape();
      } else {
        text += peek();
        move_to(at_ + 1);
      }
    }
    emit(JinjaToken::Kind::string, text);
  }

  std::string read_escape() {
    if (accept("\n")) return "";
    if (accept("x")) return read_code(16, 2, 2);
    if (accept("u")) return read_code(16, 4, 4);
    if (accept("U")) return read_code(16, 8, 8);
    if (peek() >= '0' && peek() <= '7') return read_code(8, 1, 3);
    if (peek() == 'N') fail_at(name_, line_, "the escape \\N is not supported");
    const std::size_t named = std::string_view("\\'\"abfnrtv").find(peek());
    if (named == kNowhere) return "\\";
    move_to(at_ + 1);
    return {"\\'\"\a\b\f\n\r\t\v"[named]};
  }

  std::string read_code(int base, std::size_t min_digits, std::size_t max_digits) {
    const std::string_view digits = rest().substr(0, max_digits);
    std::uint32_t code = 0;
    const std::size_t count =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr - digits.data();
    if (count < min_digits || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      fail_at(name_, line_, "an escape in a string is not a character");
    }
    move_to(at_ + count);
    return to_utf8(code);
  }

  std::string_view source_;
  std::string_view name_;
  std::size_t at_ = 0;
  int line_ = 1;
  int open_braces_ = 0;  ///< the braces that close a mapping do not close the tag
  std::vector<JinjaToken> tokens_;
};

}  // namespace

std::vector<JinjaToken> tokenize(std::string_view source, std::string_view name) {
  require_utf8(source, name);
  return JinjaLexer(unify_newlines(source), name).run();
}

void fail_at(std::string_view name, int line, std::string_view message) {
  fail("{}, line {}: {}", name, line, message);
}

}  // namespace fovea::jinja
