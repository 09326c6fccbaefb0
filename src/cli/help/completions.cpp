#include "cli/help/outline.h"

#include <fmt/format.h>

#include <string_view>

namespace fovea::cli {
namespace {

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string escaped;
  for (const char c : text) {
    if (before.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

/// One word for zsh or fish.
std::string shell_word(std::string_view text) {
  return '"' + with_backslashes(text, "\"$\\") + '"';
}

std::string flag_names(const Outline& command) {
  std::vector<std::string> names;
  for (const FlagOutline& flag : command.flags)
    names.insert(names.end(), flag.names.begin(), flag.names.end());
  return fmt::format("{}", fmt::join(names, " "));
}

/// The words that a command takes in place of files.
std::string argument_choices(const Outline& command) {
  if (command.positionals.empty()) return "";
  return fmt::format("{}", fmt::join(command.positionals.front().choices(), " "));
}

/// The arms of a `case` over COMMAND:PREVIOUS_WORD:WORD. Where one gives no words, bash offers files.
std::string bash_cases(const Outline& command) {
  std::string cases;
  for (const FlagOutline& flag : command.flags) {
    if (flag.value.empty()) continue;
    const std::string action = flag.takes_path() ? ""
                               : flag.choices().empty()
                                   ? "compopt +o default 2>/dev/null "
                                   : fmt::format("words='{}' ", fmt::join(flag.choices(), " "));
    for (const std::string& name : flag.names)
      cases += fmt::format("    {}:{}:*) {};;\n", command.name, name, action);
  }
  if (const std::string words = argument_choices(command); !words.empty())
    return cases + fmt::format("    {}:*) words='{}' ;;\n", command.name, words);
  return cases + fmt::format("    {}:*:{}*) words='{}' ;;\n", command.name,
                             command.positionals.empty() ? "" : "-", flag_names(command));
}

std::string zsh_value(const FlagOutline& flag) {
  if (flag.value.empty()) return "";
  const std::string action = flag.takes_path()        ? "_files"
                             : flag.choices().empty() ? " "
                                                      : fmt::format("({})", fmt::join(flag.choices(), " "));
  return fmt::format(":{}:{}", flag.value, action);
}

/// The arguments of _arguments, each on a continued line.
std::string zsh_arguments(const Outline& command) {
  std::string lines;
  for (const FlagOutline& flag : command.flags) {
    const std::string rest = fmt::format("[{}]{}", with_backslashes(flag.help, "[]:"), zsh_value(flag));
    for (const std::string& name : flag.names) lines += " \\\n    " + shell_word("*" + name + rest);
  }
  for (const FlagOutline& argument : command.positionals)
    lines += " \\\n    " + shell_word("*" + zsh_value(argument));
  return lines;
}

std::string fish_lines(const Outline& command, const std::string& condition) {
  const std::string start = fmt::format("complete -c fovea -n '{}'", condition);
  std::string lines = command.positionals.empty() ? start + " -f\n" : "";
  if (const std::string words = argument_choices(command); !words.empty())
    lines += fmt::format("{} -f -a '{}'\n", start, words);
  for (const FlagOutline& flag : command.flags) {
    lines += start;
    for (const std::string& name : flag.names)
      lines += name.starts_with("--") ? " -l " + name.substr(2)
                                      : (name.size() > 2 ? " -o " : " -s ") + name.substr(1);
    if (!flag.value.empty()) lines += flag.takes_path() ? " -r -F" : " -x";
    if (!flag.choices().empty()) lines += fmt::format(" -a '{}'", fmt::join(flag.choices(), " "));
    lines += fmt::format(" -d {}\n", shell_word(flag.help));
  }
  return lines;
}

}  // namespace

std::string bash_completions(const Outline& program) {
  std::string first_words = flag_names(program);
  std::string cases;
  for (const Outline& command : program.commands) {
    first_words += ' ' + command.name;
    cases += bash_cases(command);
  }
  return fmt::format(R"(_fovea() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command= words= i
  for ((i = COMP_CWORD - 1; i > 0; i--)); do
    [[ ${{COMP_WORDS[i]}} == -* ]] || command=${{COMP_WORDS[i]}}
  done
  # In --flag=value, the sign is a word.
  [[ $word != = ]] || word=
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $command:$previous:$word in
    :*) words='{}' ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _fovea fovea
)",
                     first_words, cases);
}

std::string zsh_completions(const Outline& program) {
  std::string commands;
  std::string cases;
  for (const Outline& command : program.commands) {
    commands += fmt::format("  {}\n", shell_word(command.name + ':' + command.help));
    cases += fmt::format("  {}) _arguments{} ;;\n", command.name, zsh_arguments(command));
  }
  return fmt::format(R"(#compdef fovea
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  _describe command subcommands || _arguments{}
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     commands, zsh_arguments(program), cases);
}

std::string fish_completions(const Outline& program) {
  std::string lines = fish_lines(program, "__fish_use_subcommand");
  for (const Outline& command : program.commands) {
    lines += fmt::format("complete -c fovea -n __fish_use_subcommand -a {} -d {}\n", command.name,
                         shell_word(command.help));
    const char* unless_help = command.name == "help" ? "" : "; and not __fish_seen_subcommand_from help";
    lines += fish_lines(command, "__fish_seen_subcommand_from " + command.name + unless_help);
  }
  return lines;
}

}  // namespace fovea::cli
