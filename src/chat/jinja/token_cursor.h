#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/utf8.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/lexer.h"

namespace fovea::jinja {

/// The parsers' place among the tokens.
class TokenCursor {
 public:
  TokenCursor(std::vector<JinjaToken> tokens, std::string_view name)
      : tokens_(std::move(tokens)), name_(name) {}

  DepthGuard descend() {
    if (depth_ == kMaxDepth) fail("the template is nested too deeply");
    return DepthGuard(depth_);
  }

  const JinjaToken& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const JinjaToken& take() {
    const JinjaToken& token = peek();
    ++next_;
    return token;
  }

  bool at(JinjaToken::Kind kind) const { return peek().kind == kind; }

  /// Whether a token is the name or symbol `word`.
  bool at(std::string_view word, std::size_t ahead = 0) const {
    const JinjaToken& token = peek(ahead);
    return (token.kind == JinjaToken::Kind::name || token.kind == JinjaToken::Kind::symbol) &&
           token.text == word;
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
    if (!at(JinjaToken::Kind::name)) fail_expecting("a name");
    return take().text;
  }

  void expect_tag_end() {
    if (!at(JinjaToken::Kind::end_tag)) fail_expecting("the end of the tag");
    take();
  }

  [[noreturn]] void fail(std::string_view message) const { fail_at(name_, peek().line, message); }

  [[noreturn]] void fail_expecting(const std::string& expected) const {
    fail("expected " + expected + ", got " +
         (at(JinjaToken::Kind::end_tag) ? "the end of the tag" : excerpt(peek().text)));
  }

 private:
  static constexpr int kMaxDepth = 64;

  std::vector<JinjaToken> tokens_;
  std::string_view name_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace fovea::jinja
