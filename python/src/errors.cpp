#include "errors.h"

#include <fmt/core.h>

#include <array>

#include "server/api_error.h"

namespace fovea::python {
namespace {

/// In the order of Setting. The package has no argument for the empty ones.
constexpr std::array kArguments = {"context",
                                   "batch_size",
                                   "kv_tokens",
                                   "threads",
                                   "device",
                                   "quantize",
                                   "offloads_images",
                                   "projector",
                                   "finds_projector",
                                   "hub_file",
                                   "image_min_tokens",
                                   "image_max_tokens",
                                   "",
                                   "",
                                   "gpu_layers",
                                   "cpu_moe_layers",
                                   "tensor_split",
                                   "main_gpu",
                                   "video_max_tokens",
                                   "lora"};
static_assert(kArguments.size() == static_cast<std::size_t>(Setting::adapters) + 1);

const char* exception_name(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const server::ApiError*>(&error))
    return refusal->context > 0 ? "ContextError" : "InputError";
  if (dynamic_cast<const ContextExceeded*>(&error) != nullptr) return "ContextError";
  const auto* own = dynamic_cast<const Error*>(&error);
  return own == nullptr || dynamic_cast<const EngineFailure*>(own) != nullptr ? "EngineError" : "Error";
}

}  // namespace

std::string as_argument(const Remedy& remedy) {
  const std::string name = kArguments.at(static_cast<int>(remedy.setting));
  if (name.empty()) return "";
  if (remedy.change == Remedy::Change::raise) return "raise " + name;
  if (remedy.change == Remedy::Change::lower) return "lower " + name;
  const bool is_set = remedy.change == Remedy::Change::set;
  if (remedy.setting == Setting::offloads_images || remedy.setting == Setting::finds_projector)
    return fmt::format("pass {}={}", name, is_set ? "True" : "False");
  if (!is_set) return "leave out " + name;
  if (remedy.value.empty()) return "pass " + name;
  const bool is_number = remedy.value.find_first_not_of("-0123456789") == std::string::npos;
  return fmt::format("pass {0}={1}{2}{1}", name, is_number ? "" : "\"", remedy.value);
}

std::string with_its_argument(const std::string& notice) {
  return fmt::format("{} ({})", notice, kArguments.at(static_cast<int>(server::setting_behind(notice))));
}

server::Json error_json(const std::exception& error) {
  return server::Json::array({exception_name(error), server::client_message(error)});
}

}  // namespace fovea::python
