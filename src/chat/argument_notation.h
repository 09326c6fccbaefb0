#pragma once

#include <cstdint>
#include <string_view>

#include "tokenizer/prompt_text.h"

namespace fovea {

namespace jinja {
class Value;
}

/// How a model writes the arguments of a tool call. Callers always see JSON.
enum class ArgumentNotation : std::uint8_t {
  json,
  /// Qwen3.5's: `<parameter=KEY>\nVALUE\n</parameter>\n` for each argument, and then `</function>`. A string
  /// is bare, and any other value is JSON, so only the tool's schema tells 1 from "1".
  xml,
  /// Gemma 4's: JSON without white space, with bare keys, and with unescaped strings between two marks.
  gemma,
};

inline constexpr std::string_view kParameterOpening = "<parameter=";
inline constexpr std::string_view kParameterKeyEnd = ">\n";
inline constexpr std::string_view kParameterClosing = "</parameter>";
inline constexpr std::string_view kParametersEnd = "</function>";
inline constexpr std::string_view kStringMark = "<|\"|>";

/// Some templates of the other notations print these words as Python does, and their models have learnt that.
struct PythonWord {
  std::string_view json;
  std::string_view python;
};
inline constexpr PythonWord kPythonWords[] = {{"null", "None"}, {"true", "True"}, {"false", "False"}};

/// `arguments` must be a dict, unless the notation is JSON.
PromptText write_arguments(const jinja::Value& arguments, ArgumentNotation notation);

}  // namespace fovea
