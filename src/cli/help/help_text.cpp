#include "cli/help/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "base/strings.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kFlagColumn = 32;
constexpr std::size_t kCommandColumn = 12;
constexpr std::size_t kHelpWidth = 100;

std::string help_entry(const std::string& term, const std::string& meaning, std::size_t column) {
  std::string lines;
  std::string line = "  " + term;
  const auto end_line = [&] {
    lines += line + '\n';
    line.clear();
  };
  if (line.size() + 2 > column) end_line();
  for (const std::string_view word : split_at(meaning, " ")) {
    if (line.size() > column && line.size() + 1 + word.size() > kHelpWidth) end_line();
    line.resize(std::max(line.size() + 1, column), ' ');
    line += word;
  }
  return lines + line + '\n';
}

std::string flag_entry(const FlagOutline& flag) {
  std::vector<std::string> names = flag.names;
  // The description has llama.cpp's short forms.
  std::erase_if(names, [](const std::string& name) { return name.size() > 2 && name[1] != '-'; });
  const char* space = names.empty() || flag.value.empty() ? "" : " ";
  return help_entry(fmt::format("{}{}{}", fmt::join(names, ", "), space, flag.value), flag.help, kFlagColumn);
}

std::string usage_line(const Outline& command) {
  if (!command.commands.empty()) return "Usage: fovea COMMAND [flags]\n";
  std::string line = "Usage: fovea " + command.name;
  for (const FlagOutline& flag : command.flags) {
    if (flag.is_required) line += fmt::format(" {} {}", flag.names.front(), flag.value);
  }
  for (const FlagOutline& argument : command.positionals) {
    const std::string value = argument.value + (argument.is_repeatable ? "..." : "");
    line += argument.is_required ? ' ' + value : " [" + value + ']';
  }
  return line + " [flags]\n";
}

}  // namespace

std::string help_text(const Outline& command) {
  // The example comes before the flags, of which there may be a hundred.
  std::string text = fmt::format("{}\n\n{}\n{}\n", command.help, usage_line(command), command.footer);
  if (!command.commands.empty()) text += "\nCommands:\n";
  for (const Outline& one : command.commands) text += help_entry(one.name, one.help, kCommandColumn);
  if (!command.positionals.empty()) text += "\nArguments:\n";
  for (const FlagOutline& argument : command.positionals) text += flag_entry(argument);
  std::vector<std::string_view> groups;
  for (const FlagOutline& flag : command.flags) {
    if (std::ranges::count(groups, flag.group) == 0) groups.emplace_back(flag.group);
  }
  for (const std::string_view group : groups) {
    text += fmt::format("\n{}:\n", group);
    for (const FlagOutline& flag : command.flags) text += flag.group == group ? flag_entry(flag) : "";
  }
  return text;
}

}  // namespace fovea::cli
