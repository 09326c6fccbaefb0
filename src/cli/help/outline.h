#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace fovea::cli {

struct FlagOutline {
  std::vector<std::string> names;  ///< with their dashes; none for a positional argument
  std::string value;               ///< such as FILE or a|b; empty for a switch
  std::string help;
  std::string group;
  bool is_required = false;
  bool is_repeatable = false;

  /// The words of a value such as a|b.
  std::vector<std::string> choices() const;
  bool takes_path() const;
};

/// The program or one of its commands, as its help shows it.
struct Outline {
  std::string name;
  std::string help;
  std::string footer;  ///< its examples, indented under a heading, and any remarks
  std::vector<FlagOutline> flags;
  std::vector<FlagOutline> positionals;
  std::vector<Outline> commands;
};

Outline outline_of(const CLI::App& app);

/// What --help prints.
std::string help_text(const Outline& command);

std::string bash_completions(const Outline& program);
std::string zsh_completions(const Outline& program);
std::string fish_completions(const Outline& program);

/// fovea(1), in roff.
std::string manual_page(const Outline& program);

}  // namespace fovea::cli
