#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chat/argument_notation.h"
#include "fovea/types/prompt.h"
#include "tokenizer/prompt_text.h"

namespace fovea {

/// Mistral's templates insist on this many letters and digits.
inline constexpr std::size_t kCallIdSize = 9;

/// How a message's calls are written:
///   opening NAME after_name ARGUMENTS [between NAME after_name ARGUMENTS]... closing
struct CallSyntax {
  /// Fixed texts, with the call's id between each two of them.
  using Gap = std::vector<PromptText>;

  PromptText opening;
  Gap after_name;
  Gap between;
  Gap closing;
  ArgumentNotation notation = ArgumentNotation::json;

  /// Plain JSON, which only a known name tells from an ordinary answer.
  bool is_bare() const { return opening.str().starts_with('{'); }

  /// The start of `opening`: a tag such as <tool_call>, or of bare JSON the first key.
  std::string_view marker() const;
};

/// A line {"name": ..., "arguments": ...} for each call.
const CallSyntax& generic_call_syntax();

/// What a template wrote for the calls of a probe, which all have one name and one id.
struct CallSample {
  std::string_view name;
  std::string_view id;
  std::string_view argument;  ///< each call's arguments are {"x": "ARGUMENT"}
  PromptText one_call;
  PromptText two_calls;  ///< empty if the template does not show two
};

/// Nothing if the calls have some other shape.
std::optional<CallSyntax> read_call_syntax(const CallSample& sample);

/// Unless the notation is JSON, all arguments must be JSON objects.
PromptText write_calls(const CallSyntax& syntax, std::span<const ToolCall> calls);

/// kCallIdSize letters and digits.
std::string random_call_id();
/// `id` if it has that form, or else one that has and depends only on `id`.
std::string short_call_id(std::string_view id);

}  // namespace fovea
