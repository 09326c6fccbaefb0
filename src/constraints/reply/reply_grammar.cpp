#include "constraints/reply/reply_grammar.h"

#include <algorithm>
#include <map>
#include <span>

#include "constraints/grammar/builder.h"

namespace fovea::reply {
namespace {

using grammar::Node;

/// White space around calls is bounded, so that a model cannot pad for ever.
constexpr int kMostSpacesAroundCalls = 2;

class ReplyGrammar {
 public:
  explicit ReplyGrammar(const ReplyShape& shape) : shape_(shape), heads_(heads_of(shape)) {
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

  Node after(const CallPrefix& head) const {
    return (head.skips_id ? from_arguments_ : after_head_)[head.tool];
  }

  void add_calls() {
    const CallSyntax& syntax = shape_.syntax;
    const Node after_arguments = builder_.declare();
    const Node before_arguments =
        syntax.is_bare() ? builder_.optional(builder_.literal(" ")) : rest_of(syntax.after_name);
    std::vector<Node> named;
    for (const Tool& tool : shape_.tools) {
      from_arguments_.push_back(builder_.sequence({builder_.embed(tool.arguments), after_arguments}));
      after_head_.push_back(builder_.sequence({before_arguments, from_arguments_.back()}));
      if (const std::string end = name_end_without_id(syntax); !end.empty())
        named.push_back(builder_.sequence({builder_.literal(tool.name + end), from_arguments_.back()}));
      named.push_back(
          builder_.sequence({builder_.literal(tool.name + name_end_of(syntax)), after_head_.back()}));
    }
    std::vector<Node> ways{builder_.sequence({all_of(syntax.closing), after_calls()})};
    if (shape_.may_call_several)
      ways.push_back(builder_.sequence({all_of(syntax.between), builder_.choice(std::move(named))}));
    const Node padding = spaces(may_pad_closing(syntax) ? kMostSpacesAroundCalls : 0);
    builder_.define(after_arguments, builder_.sequence({padding, builder_.choice(std::move(ways))}));
  }

  /// A lone forced call ends the answer at once, so it is complete even on the last token allowed.
  Node after_calls() {
    const Node gap = spaces(shape_.must_call && !shape_.may_call_several ? 0 : kMostSpacesAroundCalls);
    if (!shape_.syntax.is_bare() || !shape_.has_free_text()) return gap;
    return builder_.sequence({gap, builder_.optional(builder_.sequence({builder_.literal(kFence), gap}))});
  }

  /// One call or more, without their first `skipped` bytes.
  Node calls(std::size_t skipped) {
    std::vector<Node> ways;
    for (const CallPrefix& head : heads_)
      ways.push_back(builder_.sequence({builder_.literal(head.text.substr(skipped)), after(head)}));
    return builder_.choice(std::move(ways));
  }

  Node text_then_calls() {
    const std::string_view marker = shape_.syntax.is_bare() ? "{" : shape_.syntax.marker();
    const Node text = builder_.declare();
    const Node after_marker = builder_.declare();
    const Node from_marker = builder_.sequence({builder_.literal(marker), after_marker});
    Detours detours{text, from_marker};
    builder_.define(after_marker, shape_.syntax.is_bare() ? within_heads(heads_, marker.size(), detours)
                                                          : calls(marker.size()));
    builder_.define(text, builder_.sequence({builder_.text_without(marker), builder_.optional(from_marker)}));
    return text;
  }

  /// Where text goes on that began like a bare call and is none.
  struct Detours {
    Node text;
    Node new_brace;
    std::map<std::string, Node> by_taken_bytes;
  };

  /// Any text that starts with none of the `taken` bytes.
  Node detour(const std::string& taken, Detours& detours) {
    const auto [entry, is_new] = detours.by_taken_bytes.try_emplace(taken);
    if (!is_new) return entry->second;
    std::vector<Node> others;
    for (int value = 0; value < 256; ++value) {
      const std::string byte(1, static_cast<char>(value));
      if (byte != "{" && taken.find(byte) == std::string::npos) others.push_back(builder_.literal(byte));
    }
    const Node other_text = builder_.sequence({builder_.choice(std::move(others)), detours.text});
    return entry->second = builder_.choice({builder_.sequence({}), detours.new_brace, other_text});
  }

  /// What may follow the `length` bytes that all of `heads` start with. Only a whole head commits to a call.
  Node within_heads(std::span<const CallPrefix> heads, std::size_t length, Detours& detours) {
    if (heads.front().text.size() == length) return after(heads.front());
    std::vector<Node> ways;
    std::string taken;
    while (!heads.empty()) {
      const char next = heads.front().text[length];
      const auto goes_on_so = [&](const CallPrefix& head) { return head.text[length] == next; };
      const auto count = std::ranges::partition_point(heads, goes_on_so) - heads.begin();
      ways.push_back(builder_.sequence(
          {builder_.literal({&next, 1}), within_heads(heads.first(count), length + 1, detours)}));
      taken += next;
      heads = heads.subspan(count);
    }
    ways.push_back(detour(taken, detours));
    return builder_.choice(std::move(ways));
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

  const ReplyShape& shape_;
  std::vector<CallPrefix> heads_;
  grammar::GrammarBuilder builder_;
  std::vector<Node> after_head_;  ///< for each tool, all the rest of the answer
  std::vector<Node> from_arguments_;
};

}  // namespace

std::optional<Grammar> grammar_of(const ReplyShape& shape) {
  if (shape.tools.empty() && (!shape.text || shape.reasoning == Reasoning::absent)) return shape.text;
  return ReplyGrammar(shape).whole();
}

Grammar grammar_with_reasoning(const ReplyShape& shape) {
  return ReplyGrammar(shape).with_reasoning();
}

Grammar grammar_with_calls(const ReplyShape& shape) {
  return ReplyGrammar(shape).with_calls();
}

}  // namespace fovea::reply
