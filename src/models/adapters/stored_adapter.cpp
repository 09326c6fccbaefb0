#include "models/adapters/stored_adapter.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/model_folder.h"
#include "checkpoint/weight_files.h"
#include "hub/adapter_source.h"
#include "tokenizer/bpe/pattern.h"

namespace fovea {
namespace {

/// What a tensor is to its module, by the ending of its name.
struct TensorRole {
  std::string_view ending;
  std::string StoredModule::*part;
};

// The first that fits counts.
constexpr TensorRole kPeftRoles[] = {{".lora_A.weight", &StoredModule::down},
                                     {".lora_B.weight", &StoredModule::up},
                                     {".lora_embedding_A", &StoredModule::down},
                                     {".lora_embedding_B", &StoredModule::up},
                                     {".lora_magnitude_vector", &StoredModule::magnitudes},
                                     {".lora_magnitude_vector.weight", &StoredModule::magnitudes},
                                     {".base_layer.weight", &StoredModule::weight},
                                     {".base_layer.bias", &StoredModule::bias},
                                     {".weight", &StoredModule::weight},
                                     {".bias", &StoredModule::bias}};
constexpr TensorRole kGgufRoles[] = {{".weight.lora_a", &StoredModule::down},
                                     {".weight.lora_b", &StoredModule::up}};

constexpr std::pair<std::string_view, std::string_view> kUnsupportedPeftKeys[] = {
    {"alora_invocation_tokens", "activated LoRA"},
    {"invocation_string", "activated LoRA"},
    {"layer_replication", "a model with repeated layers"},
    {"trainable_token_indices", "training single tokens"},
    {"arrow_config", "Arrow"},
    {"kasa_config", "KaSA"}};

constexpr std::string_view kMergeAdvice = "merge the adapter with PEFT's merge_and_unload()";

std::map<std::string, StoredModule> group_by_module(const Weights& tensors,
                                                    std::span<const TensorRole> roles) {
  constexpr std::string_view kWrapper = "base_model.model.";
  std::map<std::string, StoredModule> modules;
  for (const std::string& name : tensors.names()) {
    const auto role =
        std::ranges::find_if(roles, [&](const TensorRole& one) { return name.ends_with(one.ending); });
    if (role == roles.end())
      fail("tensor {} is no part of a LoRA or of a linear layer; {}", printable(name), kMergeAdvice);
    std::string module = name.substr(0, name.size() - role->ending.size());
    if (module.starts_with(kWrapper)) module.erase(0, kWrapper.size());
    std::string& part = modules[module].*(role->part);
    if (!part.empty()) fail("tensors {} and {} stand for the same", printable(part), printable(name));
    part = name;
  }
  for (const auto& [name, module] : modules) {
    if (module.down.empty() != module.up.empty() || (module.down.empty() && !module.magnitudes.empty()))
      fail("module {} lacks one of a LoRA's two matrices", printable(name));
  }
  if (modules.empty()) fail("it holds no tensor");
  return modules;
}

/// `axis` is where the tensor has it.
double rank_of(const Weights& tensors, const std::string& name, std::size_t axis) {
  const Shape shape = tensors.shape(name);
  if (shape.size() < 2 || shape[axis] < 1) fail("tensor {} is not a matrix", printable(name));
  return static_cast<double>(shape[axis]);
}

void require_plain_lora(const Config& config) {
  if (const auto type = config.get<std::string>("peft_type"); type != "LORA")
    config.reject("peft_type", fmt::format("is {}, and only LORA is supported; {}", type, kMergeAdvice));
  const auto refuse = [&](std::string_view key, std::string_view what) {
    config.reject(key, fmt::format("is set, and {} is not supported; {}", what, kMergeAdvice));
  };
  for (const auto& [key, what] : kUnsupportedPeftKeys) {
    if (config.has(key)) refuse(key, what);
  }
  if (!config.get<std::vector<std::string>>("target_parameters", {}).empty())
    refuse("target_parameters", "a LoRA of experts or of other bare parameters");
  if (config.get("lora_bias", false)) refuse("lora_bias", "a LoRA with a bias of its own");
  // Each version of PEFT brings more.
  for (const std::string& key : config.keys()) {
    if (!key.starts_with("use_") || key == "use_rslora" || key == "use_dora") continue;
    if (config.has_section(key) || config.get<bool>(key)) refuse(key, "that variant of LoRA");
  }
  if (!config.has_text("init_lora_weights")) return;
  const auto start = config.get<std::string>("init_lora_weights");
  if (start != "gaussian" && start != "eva" && start != "orthogonal" && start != "mica") {
    config.reject("init_lora_weights",
                  fmt::format("is {}, which also changes the base model's weights; save the adapter with "
                              "path_initial_model_for_weight_conversion, or merge it",
                              start));
  }
}

/// `lora_alpha`, and its exceptions in `alpha_pattern`.
class Alphas {
 public:
  explicit Alphas(const Config& config) : usual_(config.get("lora_alpha", 8.0)) {
    constexpr std::size_t kMostPatterns = 4096;
    const Config patterns = config.section("alpha_pattern");
    const std::vector<std::string> keys = patterns.keys();  // sorted, as PEFT writes and then tries them
    if (keys.size() > kMostPatterns)
      config.reject("alpha_pattern", fmt::format("has more than {} entries", kMostPatterns));
    for (const std::string& key : keys)
      exceptions_.emplace_back(bpe::Pattern::regex("^(?:.*\\.)?(?:" + key + ")$"), patterns.get<double>(key));
  }

  double of(const std::string& module) const {
    for (const auto& [pattern, alpha] : exceptions_) {
      bool matches = false;
      pattern.for_each_match(module, [&](bpe::Range) { matches = true; });
      if (matches) return alpha;
    }
    return usual_;
  }

 private:
  double usual_;
  std::vector<std::pair<bpe::Pattern, double>> exceptions_;
};

StoredAdapter read_peft_folder(const std::filesystem::path& folder) {
  const Config config = Config::from_file(folder / kAdapterFile);
  require_plain_lora(config);
  StoredAdapter adapter{.tensors = open_safetensors_file(folder / kAdapterWeightsFile),
                        .chat_template = ModelFolder::on_disk(folder).chat_template(),
                        .base_model = config.get<std::string>("base_model_name_or_path", "")};
  adapter.modules = group_by_module(*adapter.tensors, kPeftRoles);
  const Alphas alphas(config);
  for (auto& [name, module] : adapter.modules) {
    if (module.down.empty()) continue;
    // The shapes say what `r` and `rank_pattern` do.
    const double rank = rank_of(*adapter.tensors, module.down, 0);
    module.factor = alphas.of(name) / (config.get("use_rslora", false) ? std::sqrt(rank) : rank);
    module.is_embedding = module.down.ends_with(".lora_embedding_A");
    if (config.get("use_dora", false) == module.magnitudes.empty())
      config.reject("use_dora", fmt::format("does not agree with the tensors of module {}", name));
  }
  // Some training scripts keep the other weights that they trained in these.
  for (const char* file : {"non_lora_state_dict.bin", "non_lora_trainables.bin"}) {
    if (is_file(folder / file))
      adapter.warnings.push_back(fmt::format("its {} is a pickle, and is not read", file));
  }
  return adapter;
}

StoredAdapter read_gguf_adapter(const std::filesystem::path& path) {
  const auto [keys, tensors] = open_gguf_adapter(path);
  if (const std::string key = "adapter.alora.invocation_tokens"; keys.has(key))
    keys.reject(key, "is set, and activated LoRA is not supported");
  StoredAdapter adapter{.tensors = tensors,
                        .modules = group_by_module(*tensors, kGgufRoles),
                        .architecture = keys.get<std::string>("general.architecture"),
                        .base_model = keys.get<std::string>("general.base_model.0.name", "")};
  const double alpha = keys.get("adapter.lora.alpha", 0.0);
  for (auto& [name, module] : adapter.modules) {
    const double rank = rank_of(*tensors, module.up, 1);
    module.factor = alpha != 0 ? alpha / rank : 1;
    module.is_embedding = name.ends_with("token_embd");
  }
  return adapter;
}

}  // namespace

StoredAdapter read_adapter_files(const std::filesystem::path& path) {
  return is_file(path) ? read_gguf_adapter(path) : read_peft_folder(path);
}

}  // namespace fovea
