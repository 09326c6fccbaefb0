#include "server/common/reply/parts.h"

#include <algorithm>
#include <vector>

#include "base/reasoning_markers.h"
#include "base/strings.h"

namespace fovea::server {
namespace {

// A Completion does not tell where its markup stood, so it is looked for here.
constexpr std::string_view kCallOpenings[] = {"<tool", "<|tool", "[TOOL", "{"};

struct Thought {
  bool is_marked = false;  ///< at either end
  std::string_view words;
  std::string_view rest;
};

/// Takes `text` to begin with reasoning, which a template may have opened.
Thought first_thought(std::string_view text) {
  Thought thought{.words = without_leading_space(text)};
  for (const auto& [open, close] : kReasoningMarkers) {
    if (thought.words.starts_with(open)) {
      thought.words = without_leading_space(thought.words.substr(open.size()));
      thought.is_marked = true;
    }
    if (const std::size_t end = thought.words.find(close); end != std::string_view::npos) {
      return {true, without_trailing_space(thought.words.substr(0, end)),
              without_leading_space(thought.words.substr(end + close.size()))};
    }
  }
  return thought;
}

}  // namespace

int reasoning_tokens(const Completion& answer, const Model& model) {
  std::string written;
  std::vector<std::size_t> ends;
  for (const GeneratedToken& token : answer.tokens)
    ends.push_back((written += model.token_bytes(token.id)).size());
  const Thought thought = first_thought(written);
  // Markers with nothing between them count too, unless they were left in the text.
  const bool is_empty_thought =
      thought.is_marked && thought.words.empty() && !first_thought(answer.text).is_marked;
  if (answer.reasoning.empty() && !is_empty_thought) return 0;
  return static_cast<int>(std::ranges::upper_bound(ends, written.size() - thought.rest.size()) -
                          ends.begin());
}

Echo echo_of(std::string_view assistant_prefix, const Completion& answer, bool separates_reasoning) {
  Thought thought = first_thought(assistant_prefix);
  if (!separates_reasoning || (!thought.is_marked && answer.reasoning.empty()))
    thought = {.rest = assistant_prefix};
  std::string_view text = thought.rest;
  if (answer.text.empty() && !answer.tool_calls.empty()) {
    for (const std::string_view opening : kCallOpenings) text = text.substr(0, text.find(opening));
    text = without_trailing_space(text);
  }
  return {std::string(thought.words), std::string(text)};
}

}  // namespace fovea::server
