#include "hub/environment.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"

namespace fovea::hub_environment {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultStallSeconds = 30;

bool is_on(const std::string& value) {
  const auto matches = [&](const char* word) { return strcasecmp(value.c_str(), word) == 0; };
  return matches("1") || matches("on") || matches("yes") || matches("true");
}

/// Replaces $NAME and ${NAME}, where that variable is set.
std::string with_variables(std::string_view text) {
  constexpr std::string_view kNameCharacters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  std::string result;
  for (std::size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    result += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const std::size_t brace = text.starts_with('{') ? 1 : 0;
    const std::size_t end = std::min(text.find_first_not_of(kNameCharacters, brace), text.size());
    const char* value = std::getenv(std::string(text.substr(brace, end - brace)).c_str());
    const bool is_known = value != nullptr && (brace == 0 || text.substr(end).starts_with('}'));
    result += is_known ? value : "$";
    if (is_known) text.remove_prefix(end + brace);
  }
  return result += text;
}

/// Service files and containers set variables with no shell to expand them.
fs::path path_variable(const char* name) {
  const std::string value = environment_variable(name);
  return with_variables(
      value == "~" || value.starts_with("~/") ? environment_variable("HOME") + value.substr(1) : value);
}

/// `name` in XDG_CACHE_HOME or ~/.cache. Empty if neither variable is set.
fs::path in_user_cache(const char* name) {
  if (const fs::path cache = path_variable("XDG_CACHE_HOME"); !cache.empty()) return cache / name;
  const fs::path user = environment_variable("HOME");
  return user.empty() ? user : user / ".cache" / name;
}

fs::path home_folder() {
  const fs::path home = path_variable("HF_HOME");
  return home.empty() ? in_user_cache("huggingface") : home;
}

/// The first of the variables that is set, else `name` in the home folder.
fs::path folder_from(std::initializer_list<const char*> variables, const char* name) {
  for (const char* key : variables) {
    if (fs::path folder = path_variable(key); !folder.empty()) return folder;
  }
  if (home_folder().empty()) fail("there is no home folder to keep models in; set HF_HOME");
  return home_folder() / name;
}

}  // namespace

fs::path cache_folder() {
  return folder_from({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, "hub");
}

fs::path assets_folder() {
  return folder_from({"HF_ASSETS_CACHE", "HUGGINGFACE_ASSETS_CACHE"}, "assets");
}

fs::path llama_cache_folder() {
  if (fs::path folder = path_variable("LLAMA_CACHE"); !folder.empty()) return folder;
  return in_user_cache("llama.cpp");
}

std::string endpoint(const DownloadOptions& options) {
  std::string url = options.endpoint.empty() ? environment_variable("HF_ENDPOINT") : options.endpoint;
  if (url.empty()) return "https://huggingface.co";
  if (!is_http_url(url)) {
    fail("{} must start with https:// or http://, but is {}",
         options.endpoint.empty() ? "HF_ENDPOINT" : "the Hub's endpoint", printable(url));
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

HubToken token(const DownloadOptions& options) {
  HubToken found{std::string(trimmed(options.token)), "the options"};
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (found.value.empty()) found = {std::string(trimmed(environment_variable(name))), name};
  }
  fs::path file = path_variable("HF_TOKEN_PATH");
  if (file.empty() && !home_folder().empty()) file = home_folder() / "token";
  if (found.value.empty() && !is_on(environment_variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
    found = {read_trimmed(file), file.string()};
  if (std::ranges::any_of(found.value, [](unsigned char c) { return c <= ' '; })) {
    fail("the Hugging Face token has white space in it; correct {}", found.source);
  }
  return found;
}

bool offline(const DownloadOptions& options) {
  const std::string value = environment_variable("HF_HUB_OFFLINE");
  return options.offline || is_on(value.empty() ? environment_variable("TRANSFORMERS_OFFLINE") : value);
}

bool avoids_links() {
  return is_on(environment_variable("HF_HUB_DISABLE_SYMLINKS"));
}

std::chrono::seconds stall_timeout() {
  const int seconds = leading_number<int>(environment_variable("HF_HUB_DOWNLOAD_TIMEOUT"));
  return std::chrono::seconds(seconds > 0 ? seconds : kDefaultStallSeconds);
}

}  // namespace fovea::hub_environment
