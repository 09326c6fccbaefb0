#include "models/adapters/base_tensors.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "models/common/settings.h"
#include "models/gguf/tensor_names.h"
#include "models/gguf/type_mix.h"

namespace fovea {
namespace {

/// Without the wrappers that come and go between the versions of transformers.
std::string bare_name(std::string_view name) {
  std::vector<std::string_view> steps;
  for (const std::string_view step : split_at(name, ".")) {
    // Where `vision_model` comes first, it is all that tells a tower from the decoder.
    const bool is_wrapper = step == "model" || step == "language_model" || step == "text_model" ||
                            step == "base_layer" || (step == "vision_model" && !steps.empty());
    if (!is_wrapper) steps.push_back(step);
  }
  return fmt::format("{}", fmt::join(steps, "."));
}

/// By the model's type, since a text file without its projector runs as a family that reads no folders.
std::vector<TensorRewrite> rewrites_of_folders(const Config& config) {
  const auto type = config.get<std::string>("model_type");
  for (const Family* family : all_families()) {
    if (family->tensor_rewrites != nullptr && std::ranges::count(family->model_types, type) > 0)
      return family->tensor_rewrites(config);
  }
  return {};
}

}  // namespace

BaseTensors::BaseTensors(const Checkpoint& checkpoint)
    : checkpoint_(checkpoint),
      layout_(gguf::layout_of(checkpoint)),
      config_(checkpoint.folder.config("config.json")),
      rewrites_(rewrites_of_folders(config_)) {
  for (const std::string& name : weights().names()) {
    by_bare_name_.emplace(bare_name(name), name);
    if (const auto placement = gguf::place_tensor(layout_, config_, name))
      by_gguf_name_.emplace(placement->names.front(), name);
  }
}

std::optional<std::string> BaseTensors::name_in_checkpoint(const std::string& name) const {
  const std::string bare = bare_name(name);
  if (by_bare_name_.count(bare) == 1) return by_bare_name_.find(bare)->second;
  // A layout lists every prefix that its family takes.
  const auto placement = gguf::place_tensor(layout_, config_, name);
  if (placement && by_gguf_name_.contains(placement->names.front()))
    return by_gguf_name_.at(placement->names.front());
  return by_bare_name_.contains(bare) && weights().has(name) ? std::optional(name) : std::nullopt;
}

std::string BaseTensors::embeddings() const {
  const auto found = by_gguf_name_.find("token_embd.weight");
  return found != by_gguf_name_.end() ? found->second : "";
}

std::optional<AdapterTarget> BaseTensors::tied_head() const {
  if (embeddings().empty() || by_gguf_name_.contains("output.weight")) return std::nullopt;
  return AdapterTarget{embeddings()};
}

std::optional<AdapterTarget> BaseTensors::find_for_peft(const std::string& name) const {
  const std::optional<std::string> found = name_in_checkpoint(name);
  if (!found) return bare_name(name) == "lm_head.weight" ? tied_head() : std::nullopt;
  const auto rewrite =
      std::ranges::find_if(rewrites_, [&](const TensorRewrite& one) { return found->ends_with(one.ending); });
  return AdapterTarget{*found, *found == embeddings(), rewrite != rewrites_.end() ? &*rewrite : nullptr};
}

std::optional<AdapterTarget> BaseTensors::find_for_gguf(const std::string& name) const {
  if (!by_gguf_name_.contains(name)) return name == "output.weight" ? tied_head() : std::nullopt;
  AdapterTarget target{by_gguf_name_.at(name), by_gguf_name_.at(name) == embeddings()};
  const gguf::Placement placement = gguf::place_tensor(layout_, config_, target.name).value();
  if (placement.change == gguf::Change::none) return target;
  if (placement.change != gguf::Change::pair_rows || placement.in_projector)
    fail("tensor {} cannot be adapted from a GGUF file; use the folder that PEFT saved", name);
  const Config text = layout_.text_settings(config_);
  target.paired_head_size = read_heads(text, text.size("hidden_size", 4096)).size;
  return target;
}

void BaseTensors::require_architecture(const std::string& architecture) const {
  if (std::ranges::count(layout_.architectures, architecture) > 0) return;
  fail("it is for another model: its architecture is {}, and the model's is {}", printable(architecture),
       layout_.architectures.front());
}

bool BaseTensors::may_be_left_out(const std::string& name) const {
  const auto is_in_name = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (std::ranges::any_of(checkpoint_.family->unused_tensors, is_in_name)) return true;
  return checkpoint_.may_take_projector && !bare_name(name).starts_with("layers.") &&
         !name.starts_with("blk.");
}

}  // namespace fovea
