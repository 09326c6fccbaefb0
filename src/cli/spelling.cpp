#include "cli/spelling.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cctype>
#include <map>
#include <utility>

#include "cli/arguments.h"
#include "cli/help/outline.h"
#include "cli/llama_flags.h"
#include "cli/suggestions.h"

namespace fovea::cli {
namespace {

/// What other tools call our commands and flags.
const std::map<std::string, std::string> kOtherToolsWords = {
    {"ls", "list"},       {"models", "list"},     {"download", "pull"},        {"ask", "run"},
    {"generate", "run"},  {"--max-tokens", "-n"}, {"--max-new-tokens", "-n"},  {"--img", "--image"},
    {"--pdf", "--image"}, {"-i", "--image"},      {"--context", "--ctx-size"}, {"--question", "--prompt"}};

std::string suggestion_for(const std::string& typed, const std::vector<std::string>& known) {
  const auto other = kOtherToolsWords.find(typed);
  if (other != kOtherToolsWords.end() && std::ranges::count(known, other->second) > 0)
    return fmt::format("; did you mean {}?", other->second);
  return did_you_mean(typed, known);
}

std::vector<std::string> shown_flags(const CLI::App& command) {
  std::vector<std::string> names;
  for (const FlagOutline& flag : outline_of(command).flags)
    names.insert(names.end(), flag.names.begin(), flag.names.end());
  return names;
}

bool has_flag(const CLI::App& command, const std::string& name) {
  return command.get_option_no_throw(name) != nullptr;
}

/// `argument` is `typed`, respelled.
void require_known_flag(const CLI::App& command, const std::string& argument, const std::string& typed) {
  const std::string name = argument.substr(0, argument.find('='));
  // CLI11 would read -model as -m with the value odel.
  const bool lacks_a_dash = name.size() > 2 && name != "-help" && has_flag(command, '-' + name);
  if (has_flag(command, name) || (name[1] != '-' && !lacks_a_dash && has_flag(command, name.substr(0, 2))))
    return;
  const std::string shown = typed.substr(0, typed.find('='));
  const auto has_it = [&](const CLI::App* one) { return has_flag(*one, name); };
  if (std::ranges::any_of(command.get_subcommands({}), has_it))
    throw UsageError(fmt::format("{} goes after a command, as in fovea run", shown));
  throw UsageError(fmt::format("{} has no flag {}{}", command.get_name(), shown,
                               suggestion_for(shown, shown_flags(command))));
}

bool is_written_as_flag(const std::string& argument) {
  const std::size_t dashes = argument.find_first_not_of('-');
  return (dashes == 1 || dashes == 2) && std::isalpha(static_cast<unsigned char>(argument[dashes])) != 0;
}

}  // namespace

std::vector<std::string> command_names(const CLI::App& program) {
  std::vector<std::string> names;
  for (const CLI::App* command : program.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

const CLI::App& command_named(const CLI::App& program, const std::string& name) {
  for (const CLI::App* command : program.get_subcommands({})) {
    if (command->get_name() == name) return *command;
  }
  std::string advice = suggestion_for(name, command_names(program));
  if (advice.empty()) advice = did_you_mean(name, shown_flags(program));
  if (advice.empty()) advice = "; name one of " + as_alternatives(command_names(program));
  throw UsageError(fmt::format("there is no command '{}'{}", name, advice));
}

// CLI11 would read -hf as -h -f, and a file named [a,b] as a list.
void respell_arguments(const CLI::App& program, std::vector<std::string>& arguments) {
  const CLI::App* command = &program;
  bool is_value = false;
  bool has_flags_left = true;
  for (std::string& argument : arguments) {
    if (std::exchange(is_value, false)) continue;
    if (has_flags_left && argument == "--") {
      has_flags_left = false;
    } else if (has_flags_left && is_written_as_flag(argument)) {
      const std::string typed = std::exchange(argument, respelled(argument));
      require_known_flag(*command, argument, typed);
      const CLI::Option* option = command->get_option_no_throw(argument);
      is_value = option != nullptr && option->get_items_expected_min() > 0;
    } else if (command == &program) {
      command = &command_named(program, argument);
    } else if (argument.starts_with('[') && argument.ends_with(']')) {
      argument.insert(0, command->get_name() == "run" ? std::string(1, kVerbatimMark) : "./");
    }
  }
}

}  // namespace fovea::cli
