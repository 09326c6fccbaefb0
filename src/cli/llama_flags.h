#pragma once

#include <optional>
#include <string>
#include <vector>

// How llama-server's command line differs from ours.

namespace fovea::cli {

/// A flag of llama-server that sets nothing here.
struct ForeignFlag {
  enum class Form : char { value, optional_value, no_value };

  std::string names;  ///< in CLI11's notation; the value of a flag that takes none is true or false
  Form form = Form::value;
  /// If set, any other value would change results. The empty list accepts none.
  std::optional<std::vector<std::string>> harmless_values;
};

const std::vector<ForeignFlag>& foreign_flags();

/// The notice that the flag is ignored. Throws UsageError if ignoring it would change results.
std::string notice_for(const ForeignFlag& flag, const std::string& value);

/// Turns llama.cpp's -ngl into --gpu-layers and its --ctx_size into --ctx-size. Other words stay.
std::string respelled(std::string argument);

/// The words such as -ngl that `respelled` turns into this flag.
std::vector<std::string> short_spellings(const std::string& flag);

/// The variable behind a flag's long name, given without dashes: the one that is set, if there are several.
std::string variable_for(const std::string& flag);

/// Adds llama.cpp's words for true and false to those that CLI11 knows.
std::string plain_boolean(std::string word);

}  // namespace fovea::cli
