#pragma once

#include <optional>
#include <string>

#include "cli/options.h"
#include "cli/reporter.h"
#include "fovea/model.h"

// What run and chat share: one answer, from flags to timings.

namespace fovea::cli {

/// `options`, changed by the flags that were given.
GenerationOptions generation_options(const AnswerFlags& flags, GenerationOptions options);

/// For Prompt::template_variables.
std::string template_variables(const AnswerFlags& flags);

struct GrammarSource {
  std::string text;
  bool is_schema = false;
  std::optional<Grammar> compiled;  ///< empty if no flag was given
};

/// Reads the flag's file, if it names one.
GrammarSource read_grammar(const GrammarFlag& flag);

inline std::optional<Grammar> compile_grammar(const GrammarFlag& flag) {
  return read_grammar(flag).compiled;
}

/// The images and videos, then the text.
Message user_message(std::vector<Part> attached, const std::string& text);

/// Generates with progress on show. Ctrl-C throws Cancelled.
Completion generate(Model& model, const Prompt& prompt, GenerationOptions options, Reporter& reporter);

/// Generates, printing the text as it comes and ending its last line. Reasoning that is separated goes to
/// standard error. `printed` gathers the text, so that the caller has it even if this throws.
Completion print_answer(Model& model, const Prompt& prompt, GenerationOptions options, Reporter& reporter,
                        std::string& printed);

/// The decode speed, without the first token, which counts as prefill. 0 if there are none.
double tokens_per_second(const Completion& completion);

/// Notes the timings, and whether a full context cut the answer short.
void report_completion(const Completion& completion, const ModelInfo& model, Reporter& reporter);

}  // namespace fovea::cli
