#pragma once

// Reasoning and tool calls in a model's output. A ReplyShape says what one request allows. reply_grammar.h
// turns it into the grammar that constrains decoding, and splitter.h is the streaming parser that separates
// the output into reasoning, text and calls. A new notation for arguments needs a syntax in
// ../schema/call_notations.h and a reader in argument_reader.h.

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "chat/reply_form.h"
#include "fovea/types/grammar.h"

namespace fovea::reply {

/// Under a grammar, only this many line breaks may lie between the reasoning and the text.
inline constexpr int kMostBreaksAfterReasoning = 2;

/// Models like to put bare JSON in a Markdown code block.
inline constexpr std::string_view kFence = "```";

struct Tool {
  std::string name;
  Grammar arguments;  ///< in the syntax's notation
  /// The same as JSON. Only XML has it, since its values do not show their types.
  std::optional<Grammar> json_arguments;
};

enum class Reasoning : std::uint8_t { absent, may_open, is_open };

/// What one request's answers may consist of: reasoning, then text, then calls.
struct ReplyShape {
  Reasoning reasoning = Reasoning::absent;
  ReasoningMarkers markers;
  bool separates_reasoning = false;  ///< otherwise it stays in the text, markers and all

  std::optional<Grammar> text;  ///< with tools too, an answer is either such a text or calls

  std::vector<Tool> tools;  ///< those that may be called
  CallSyntax syntax;
  bool must_call = false;  ///< and write no text
  bool may_call_several = true;

  bool has_free_text() const { return !text && !must_call; }
};

/// What follows the name in a CallPrefix. Bare JSON stops at the colon, since a token may hold the space and
/// more.
std::string name_end_of(const CallSyntax& syntax);

/// What follows a name in a call without its id, as Mistral Small 3.2 writes it. Empty if ids stand
/// elsewhere.
std::string name_end_without_id(const CallSyntax& syntax);

/// Whether white space may come between the arguments and the brace that ends a call.
bool may_pad_closing(const CallSyntax& syntax);

/// The text that commits an answer to calling a tool: the opening, the name and its end.
struct CallPrefix {
  std::string text;
  int tool = 0;
  bool skips_id = false;  ///< the arguments follow at once, where the syntax has an id before them
};

/// Sorted by their texts. Bare JSON is also spelt without spaces, and indented by two or four.
std::vector<CallPrefix> heads_of(const ReplyShape& shape);

/// A cache lookup: returns the grammar for `source`, and calls `compile` on a miss.
using Memo = std::function<Grammar(std::string_view source, const std::function<Grammar()>& compile)>;

inline Grammar compile_afresh(std::string_view /*source*/, const std::function<Grammar()>& compile) {
  return compile();
}

/// Those of Prompt::tools that `names` lists, or all. The message for a bad tool begins with "tools".
std::vector<Tool> read_callable_tools(std::string_view json, const std::vector<std::string>& names,
                                      const CallSyntax& syntax, const std::stop_token& stop = {},
                                      const Memo& memo = compile_afresh);

}  // namespace fovea::reply
