#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace fovea::cli {

/// Goes before an argument of `run` that CLI11 would take for a list. No argument can hold it.
inline constexpr char kVerbatimMark = '\0';

/// Brings the arguments into the form that CLI11 reads rightly. Throws UsageError, with a suggestion, for a
/// command or a flag that does not exist.
void respell_arguments(const CLI::App& program, std::vector<std::string>& arguments);

/// Throws the same for a command.
const CLI::App& command_named(const CLI::App& program, const std::string& name);

std::vector<std::string> command_names(const CLI::App& program);

}  // namespace fovea::cli
