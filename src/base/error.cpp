#include "base/error.h"

#include <array>
#include <string_view>

namespace fovea {
namespace {

/// In the order of Setting.
constexpr std::array kFields = {"context",
                                "batch_rows",
                                "kv_tokens",
                                "threads",
                                "device",
                                "quantize",
                                "offloads_images",
                                "projector",
                                "finds_projector",
                                "hub_file",
                                "the images' min_tokens",
                                "the images' max_tokens",
                                "the prompt's raw",
                                "overwrites",
                                "gpu_layers",
                                "cpu_moe_layers",
                                "tensor_split",
                                "main_gpu",
                                "the videos' max_tokens",
                                "adapters"};
static_assert(kFields.size() == static_cast<std::size_t>(Setting::adapters) + 1);

std::string in_library_words(const Remedy& remedy) {
  constexpr std::array kVerbs = {"raise", "lower", "set", "unset"};
  return fmt::format("{} {}{}{}", kVerbs.at(static_cast<int>(remedy.change)),
                     kFields.at(static_cast<int>(remedy.setting)), remedy.value.empty() ? "" : " to ",
                     remedy.value);
}

std::string with_remedies(std::string line, const std::vector<Remedy>& remedies,
                          const RemedyWording& wording) {
  std::vector<std::string> phrases;
  for (const Remedy& remedy : remedies) {
    if (std::string phrase = wording(remedy); !phrase.empty()) phrases.push_back(std::move(phrase));
  }
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    line += i == 0 ? "; " : i + 1 == phrases.size() ? " or " : ", ";
    // "lower -c or -b" says its verb once.
    const std::string verb = phrases[i].substr(0, phrases[i].find(' ') + 1);
    line += i > 0 && phrases[i - 1].starts_with(verb) ? phrases[i].substr(verb.size()) : phrases[i];
  }
  return line;
}

}  // namespace

Error::Error(const std::string& cause, std::vector<Remedy> remedies)
    : std::runtime_error(with_remedies(cause, remedies, in_library_words)),
      cause_size_(cause.size()),
      remedies_(std::move(remedies)) {}

std::string Error::message(const RemedyWording& wording) const {
  return with_remedies(cause(), remedies_, wording);
}

}  // namespace fovea
