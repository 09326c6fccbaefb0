#pragma once

#include <ostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.h"
#include "chat/traits.h"
#include "constraints/grammar/builder.h"
#include "constraints/reply/reply_grammar.h"
#include "constraints/reply/splitter.h"
#include "grammar_support.h"
#include "support/helpers.h"

namespace fovea::test {

inline constexpr const char* kThreeTools = R"([
  {"type": "function", "function": {"name": "get", "parameters":
    {"type": "object", "properties": {"x": {"type": "string"}}, "required": ["x"]}}},
  {"type": "function", "function": {"name": "get_é", "parameters": {"type": "object"}}},
  {"type": "function", "function": {"name": "ping"}}])";

inline TemplateTraits traits_for(const std::string& source) {
  return probe_template(ChatTemplate(source, "chat"), "");
}

/// An empty `source` stands for the generic form.
inline reply::ReplyShape shape_for(const std::string& source) {
  reply::ReplyShape shape{
      .markers = kReasoningMarkers[0],
      .separates_reasoning = true,
      .syntax = source.empty() ? generic_call_syntax() : traits_for(source).call_syntax.value()};
  shape.tools = reply::read_callable_tools(kThreeTools, {}, shape.syntax);
  return shape;
}

inline bool allows(const reply::ReplyShape& shape, std::string_view answer) {
  return grammar::accepts(reply::grammar_of(shape).value(), answer);
}

struct Parsed {
  std::string reasoning;
  std::string text;
  std::vector<std::pair<std::string, std::string>> calls;

  void add(const reply::Pieces& pieces) {
    reasoning += pieces.reasoning;
    text += pieces.text;
    for (const reply::CallNews& news : pieces.calls) {
      if (!news.name.empty()) calls.emplace_back(news.name, "");
      calls.at(calls.size() - 1).second += news.arguments;
    }
  }

  bool operator==(const Parsed&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Parsed& parsed) {
    return out << testing::PrintToString(std::tie(parsed.reasoning, parsed.text, parsed.calls));
  }
};

inline Parsed parse(const reply::ReplyShape& shape, std::string_view answer, std::string_view prefill = {}) {
  reply::Splitter splitter(shape);
  splitter.add_assistant_prefix(prefill);
  Parsed parsed;
  parsed.add(splitter.finish(answer));
  return parsed;
}

/// Pushes a few characters at a time, and checks that each piece is whole characters.
inline Parsed parse_in_pieces(const reply::ReplyShape& shape, std::string_view answer, std::mt19937& random) {
  reply::Splitter splitter(shape);
  Parsed parsed;
  const auto add = [&](const reply::Pieces& pieces) {
    require_utf8(pieces.reasoning, "reasoning");
    require_utf8(pieces.text, "text");
    for (const reply::CallNews& news : pieces.calls) require_utf8(news.arguments, "arguments");
    parsed.add(pieces);
  };
  while (!answer.empty()) {
    std::size_t size = 0;
    for (auto left = random() % 9; left > 0 && size < answer.size(); --left)
      size += character_at(answer, size).size;
    add(splitter.push(answer.substr(0, size)));
    answer.remove_prefix(size);
  }
  add(splitter.finish());
  return parsed;
}

inline std::string some_of(const std::vector<std::string>& words, std::mt19937& random) {
  std::string text;
  for (auto left = random() % 7; left > 0; --left) text += words[random() % words.size()];
  return text;
}

}  // namespace fovea::test
