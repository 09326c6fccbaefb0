#include "cli/remedies.h"

#include <fmt/core.h>

#include <array>

namespace fovea::cli {
namespace {

/// In the order of Setting.
constexpr std::array kFlags = {"-c",          "-b",         "--kv-tokens",         "-t",
                               "--device",    "--quantize", "--no-mmproj-offload", "--mmproj",
                               "--no-mmproj", "--hf-file",  "--image-min-tokens",  "--image-max-tokens",
                               "--raw",       "--force"};
static_assert(kFlags.size() == static_cast<std::size_t>(Setting::overwrites) + 1);

std::string as_flag(const Remedy& remedy) {
  const std::string flag = kFlags.at(static_cast<int>(remedy.setting));
  if (remedy.change == Remedy::Change::raise) return "raise " + flag;
  if (remedy.change == Remedy::Change::lower) return "lower " + flag;
  if (remedy.change == Remedy::Change::unset && !flag.starts_with("--no-")) return "leave out " + flag;
  if (!remedy.value.empty()) return fmt::format("use {} {}", flag, remedy.value);
  return remedy.setting == Setting::device ? "use --list-devices to see the choices" : "use " + flag;
}

}  // namespace

std::string in_flags(const Error& error) {
  return error.message(as_flag);
}

}  // namespace fovea::cli
