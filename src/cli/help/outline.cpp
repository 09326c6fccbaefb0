#include "cli/help/outline.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <string_view>
#include "cli/llama_flags.h"

namespace fovea::cli {

std::vector<std::string> FlagOutline::choices() const {
  return value.find('|') == std::string::npos ? std::vector<std::string>() : CLI::detail::split(value, '|');
}

bool FlagOutline::takes_path() const {
  constexpr std::array<std::string_view, 7> kStarts = {"DIR",   "FILE", "FOLDER", "IMAGE",
                                                       "MODEL", "OUT.", "VIDEO"};
  return std::ranges::any_of(kStarts, [this](std::string_view start) { return value.starts_with(start); });
}

Outline outline_of(const CLI::App& app) {
  Outline outline{.name = app.get_name(), .help = app.get_description(), .footer = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;  // hidden
    FlagOutline flag{.value = option->get_items_expected_max() > 0 ? option->get_type_name() : "",
                     .help = option->get_description(),
                     .group = option->get_group(),
                     .is_required = option->get_required(),
                     .is_repeatable = option->get_expected_max() > 1};
    if (!flag.value.empty() && !option->get_default_str().empty())
      flag.help += " (default: " + option->get_default_str() + ')';
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) {
      for (const std::string& word : short_spellings("--" + name)) flag.names.push_back(word);
      flag.names.push_back("--" + name);
    }
    (flag.names.empty() ? outline.positionals : outline.flags).push_back(std::move(flag));
  }
  for (const CLI::App* command : app.get_subcommands({})) outline.commands.push_back(outline_of(*command));
  return outline;
}

}  // namespace fovea::cli
