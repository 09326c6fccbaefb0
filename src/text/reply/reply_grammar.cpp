#include "text/reply/reply_grammar.h"

#include <algorithm>
#include <span>

#include "text/grammar/builder.h"
#include "text/utf8.h"

namespace fovea::reply {
namespace {

using grammar::CharRange;
using grammar::Node;

/// White space around calls is bounded, so that a model cannot pad for ever.
constexpr int kMostSpacesAroundCalls = 2;
constexpr char32_t kLastCharacter = 0x10FFFF;

std::vector<CharRange> all_characters_but(std::vector<char32_t> excluded) {
  std::ranges::sort(excluded);
  std::vector<CharRange> ranges;
  char32_t first = 0;
  for (const char32_t code : excluded) {
    if (code > first) ranges.push_back({first, code - 1});
    first = code + 1;
  }
  if (first <= kLastCharacter) ranges.push_back({first, kLastCharacter});
  return ranges;
}

class ReplyGrammar {
 public:
  explicit ReplyGrammar(const Shape& shape) : shape_(shape), heads_(heads_of(shape)) {
    if (!shape.tools.empty()) add_calls();
  }

  Grammar whole() { return after_any_reasoning(content()); }
  Grammar with_reasoning() { return builder_.finish(builder_.sequence({reasoning(), content()})); }
  Grammar with_calls() { return after_any_reasoning(calls(0)); }

 private:
  Node spaces(std::optional<int> most) {
    return builder_.repeat(builder_.one_of({{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}), 0, most);
  }

  Node call_id() {
    const int size = kCallIdSize;
    return builder_.repeat(builder_.one_of({{'0', '9'}, {'A', 'Z'}, {'a', 'z'}}), size, size);
  }

  /// From the end of the gap's first text.
  Node rest_of(const CallSyntax::Gap& gap) {
    std::vector<Node> parts;
    for (const PromptText& text : std::span(gap).subspan(1))
      parts.insert(parts.end(), {call_id(), builder_.literal(text.str())});
    return builder_.sequence(std::move(parts));
  }

  Node all_of(const CallSyntax::Gap& gap) {
    return builder_.sequence({builder_.literal(gap.front().str()), rest_of(gap)});
  }

  void add_calls() {
    const CallSyntax& syntax = shape_.syntax;
    const Node after_arguments = builder_.declare();
    const Node before_arguments =
        syntax.is_bare() ? builder_.optional(builder_.literal(" ")) : rest_of(syntax.after_name);
    std::vector<Node> named;
    for (const Tool& tool : shape_.tools) {
      after_head_.push_back(
          builder_.sequence({before_arguments, builder_.embed(tool.arguments), after_arguments}));
      named.push_back(
          builder_.sequence({builder_.literal(tool.name + name_end_of(syntax)), after_head_.back()}));
    }
    std::vector<Node> ways{builder_.sequence({all_of(syntax.closing), spaces(kMostSpacesAroundCalls)})};
    if (shape_.may_call_several)
      ways.push_back(builder_.sequence({all_of(syntax.between), builder_.choice(std::move(named))}));
    builder_.define(after_arguments, builder_.choice(std::move(ways)));
  }

  /// One call or more, without their first `skipped` bytes.
  Node calls(std::size_t skipped) {
    std::vector<Node> ways;
    for (const Head& head : heads_)
      ways.push_back(
          builder_.sequence({builder_.literal(head.text.substr(skipped)), after_head_[head.tool]}));
    return builder_.choice(std::move(ways));
  }

  Node text_then_calls() {
    const std::string_view marker = shape_.syntax.marker();
    const Node text = builder_.declare();
    Node after_marker{};
    if (shape_.syntax.is_bare()) {
      const Node after_brace = builder_.declare();
      const Detours detours{text, builder_.sequence({builder_.literal("{"), after_brace})};
      builder_.define(after_brace, within_heads(heads_, 1, detours));
      after_marker = after_bare_marker_;
    } else {
      after_marker = calls(marker.size());
    }
    builder_.define(
        text,
        builder_.sequence({builder_.text_without(marker),
                           builder_.optional(builder_.sequence({builder_.literal(marker), after_marker}))}));
    return text;
  }

  /// Where text goes on that began like a bare call and is none.
  struct Detours {
    Node text;
    Node new_brace;
  };

  /// What may follow the `length` bytes that all of `heads` start with. Only a whole head commits to a call.
  Node within_heads(std::span<const Head> heads, std::size_t length, const Detours& detours) {
    if (heads.front().text.size() == length) return after_head_[heads.front().tool];
    std::vector<Node> ways{builder_.sequence({}), detours.new_brace};
    std::vector<char32_t> taken{'{'};
    while (!heads.empty()) {
      const Utf8Character next = character_at(heads.front().text, length);
      const std::string_view start = std::string_view(heads.front().text).substr(0, length + next.size);
      const auto count = std::ranges::partition_point(
                             heads, [&](const Head& head) { return head.text.starts_with(start); }) -
                         heads.begin();
      ways.push_back(builder_.sequence(
          {builder_.literal(start.substr(length)), within_heads(heads.first(count), start.size(), detours)}));
      taken.push_back(next.code);
      heads = heads.subspan(count);
    }
    ways.push_back(builder_.sequence({builder_.one_of(all_characters_but(std::move(taken))), detours.text}));
    const Node node = builder_.choice(std::move(ways));
    if (length == shape_.syntax.marker().size()) after_bare_marker_ = node;
    return node;
  }

  Node content() {
    if (shape_.must_call) return builder_.sequence({spaces(kMostSpacesAroundCalls), calls(0)});
    if (shape_.has_free_text()) return text_then_calls();
    const Node text = builder_.embed(*shape_.text);
    return shape_.tools.empty() ? text : builder_.choice({text, calls(0)});
  }

  Node reasoning() {
    std::vector<Node> parts;
    if (shape_.reasoning == Reasoning::may_open) {
      if (shape_.has_free_text()) parts.push_back(spaces(std::nullopt));
      parts.push_back(builder_.literal(shape_.markers.open));
    }
    parts.push_back(builder_.text_without(shape_.markers.close));
    parts.push_back(builder_.literal(shape_.markers.close));
    if (!shape_.has_free_text())
      parts.push_back(builder_.repeat(builder_.literal("\n"), 0, kMostBreaksAfterReasoning));
    return builder_.sequence(std::move(parts));
  }

  Grammar after_any_reasoning(Node rest) {
    if (shape_.reasoning == Reasoning::absent) return builder_.finish(rest);
    const Node first = shape_.reasoning == Reasoning::may_open ? builder_.optional(reasoning()) : reasoning();
    return builder_.finish(builder_.sequence({first, rest}));
  }

  const Shape& shape_;
  std::vector<Head> heads_;
  grammar::Builder builder_;
  std::vector<Node> after_head_;  ///< for each tool, all the rest of the answer
  Node after_bare_marker_{};
};

}  // namespace

std::optional<Grammar> grammar_of(const Shape& shape) {
  if (shape.tools.empty() && (!shape.text || shape.reasoning == Reasoning::absent)) return shape.text;
  return ReplyGrammar(shape).whole();
}

Grammar grammar_with_reasoning(const Shape& shape) {
  return ReplyGrammar(shape).with_reasoning();
}

Grammar grammar_with_calls(const Shape& shape) {
  return ReplyGrammar(shape).with_calls();
}

}  // namespace fovea::reply
