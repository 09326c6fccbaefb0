#include "server/remedies.h"

#include <fmt/core.h>

#include <array>

namespace fovea::server {
namespace {

/// In the order of Setting.
constexpr std::array kFlags = {"-c",
                               "-b",
                               "--kv-tokens",
                               "-t",
                               "--device",
                               "--quantize",
                               "--no-mmproj-offload",
                               "--mmproj",
                               "--no-mmproj",
                               "--hf-file",
                               "--image-min-tokens",
                               "--image-max-tokens",
                               "--raw",
                               "--force",
                               "-ngl",
                               "--n-cpu-moe",
                               "--tensor-split",
                               "--main-gpu",
                               "--video-max-tokens",
                               "--lora"};
static_assert(kFlags.size() == static_cast<std::size_t>(Setting::adapters) + 1);

std::string for_client(const Remedy& remedy) {
  const bool raises = remedy.change == Remedy::Change::raise;
  if (remedy.setting == Setting::raw) return "send a raw prompt to /v1/completions";
  if (remedy.setting == Setting::image_max_tokens)
    return raises ? "raise image_max_tokens, which --image-max-tokens caps" : "lower image_max_tokens";
  return as_flag(remedy) + " on the server";
}

std::string (*client_wording)(const Remedy&) = for_client;

}  // namespace

std::string as_flag(const Remedy& remedy) {
  const std::string flag = kFlags.at(static_cast<int>(remedy.setting));
  if (remedy.change == Remedy::Change::raise) return "raise " + flag;
  if (remedy.change == Remedy::Change::lower) return "lower " + flag;
  if (remedy.change == Remedy::Change::unset && !flag.starts_with("--no-")) return "leave out " + flag;
  if (!remedy.value.empty()) return fmt::format("use {} {}", flag, remedy.value);
  return remedy.setting == Setting::device ? "use --list-devices to see the choices" : "use " + flag;
}

Setting setting_behind(std::string_view notice) {
  if (notice.ends_with("video tokens")) return Setting::video_max_tokens;
  return notice.ends_with("a longer context") ? Setting::context : Setting::image_max_tokens;
}

std::string with_its_flag(const std::string& notice) {
  return fmt::format("{} ({})", notice, kFlags.at(static_cast<int>(setting_behind(notice))));
}

std::string client_message(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return own->message(client_wording);
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

void set_client_wording(std::string (*wording)(const Remedy&)) {
  client_wording = wording;
}

}  // namespace fovea::server
