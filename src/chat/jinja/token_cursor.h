#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/utf8.h"
#include "chat/jinja/lexer.h"

namespace fovea::jinja {

/// The parsers' place among the tokens.
class TokenCursor {
 public:
  /// Counts one level of the parsers' recursion for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(TokenCursor& cursor) : cursor_(cursor) {
      if (++cursor_.depth_ > kMaxDepth) cursor_.fail("the template is nested too deeply");
    }
    ~Nesting() { --cursor_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    TokenCursor& cursor_;
  };

  TokenCursor(std::vector<Token> tokens, std::string_view name) : tokens_(std::move(tokens)), name_(name) {}

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const Token& take() {
    const Token& token = peek();
    ++next_;
    return token;
  }

  bool at(Token::Kind kind) const { return peek().kind == kind; }

  /// Whether a token is the name or symbol `word`.
  bool at(std::string_view word, std::size_t ahead = 0) const {
    const Token& token = peek(ahead);
    return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) && token.text == word;
  }

  bool accept(std::string_view word) {
    if (!at(word)) return false;
    take();
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail_expecting(excerpt(word));
  }

  const std::string& expect_name() {
    if (!at(Token::Kind::name)) fail_expecting("a name");
    return take().text;
  }

  void expect_tag_end() {
    if (!at(Token::Kind::end_tag)) fail_expecting("the end of the tag");
    take();
  }

  [[noreturn]] void fail(std::string_view message) const { fail_at(name_, peek().line, message); }

  [[noreturn]] void fail_expecting(const std::string& expected) const {
    fail("expected " + expected + ", got " +
         (at(Token::Kind::end_tag) ? "the end of the tag" : excerpt(peek().text)));
  }

 private:
  static constexpr int kMaxDepth = 64;

  std::vector<Token> tokens_;
  std::string_view name_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace fovea::jinja
