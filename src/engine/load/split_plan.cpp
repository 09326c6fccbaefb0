#include "engine/load/split_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/strings.h"
#include "engine/load/split_planner.h"

namespace fovea {
namespace {

/// One for each GPU, or none if the options give none that count.
std::vector<float> proportions_for(std::size_t gpus, const ModelOptions& options,
                                   std::vector<std::string>& warnings) {
  if (options.split_mode == SplitMode::none) return {};
  std::vector<float> proportions = options.tensor_split;
  const auto count_shares = [&] {
    return std::ranges::count_if(proportions, [](float one) { return one > 0; });
  };
  const auto given = count_shares();
  proportions.resize(gpus);
  if (count_shares() < given) {
    warnings.push_back(fmt::format("the tensor split is for {} GPUs, but there {} only {}",
                                   options.tensor_split.size(), gpus == 1 ? "is" : "are", gpus));
  }
  return count_shares() > 0 ? proportions : std::vector<float>();
}

/// Such as "12 layers and the vision encoder".
std::string cpu_parts(const Split& split, bool has_lost_tower) {
  const auto layers = static_cast<int>(split.layer_devices.size());
  std::vector<std::string> parts;
  if (split.gpu_layers < layers)
    parts.push_back(fmt::format("{} of its {} layers", layers - split.gpu_layers, layers - 1));
  if (split.cpu_moe_layers > 0 && parts.empty())
    parts.push_back(fmt::format("the experts of {} of its {} layers", split.cpu_moe_layers, layers - 1));
  else if (split.cpu_moe_layers > 0)
    parts.push_back(fmt::format("the experts of {} more", split.cpu_moe_layers));
  if (has_lost_tower) parts.emplace_back("the vision encoder");
  return parts.empty() ? "the experts of its MTP layer" : fmt::format("{}", fmt::join(parts, " and "));
}

Split choose_split(const std::string& model, const SplitPlanner& planner, bool is_named,
                   const ModelOptions& options) {
  const SplitChoice asked = planner.asked();
  const std::string shortage = planner.gpu_shortage(asked, Margin::usual);
  if (shortage.empty()) return planner.finish(model, asked, Margin::usual);
  if (options.gpu_layers) {
    const std::string least = planner.gpu_shortage(asked, Margin::least);
    if (least.empty()) return planner.finish(model, asked, Margin::least);
    fail(planner.or_else(planner.remedies()), "{} with {} layers offloaded needs at least {}", model,
         asked.gpu_layers, least);
  }
  const std::optional<SplitChoice> choice = planner.largest_on_gpus();
  if (!choice && is_named) fail(planner.or_else({}), "{} needs about {}", model, shortage);
  Split split = choice ? planner.finish(model, *choice, Margin::usual) : Split{};
  split.warnings.push_back(
      choice ? fmt::format("{} needs about {}, so the CPU takes {}", model, shortage,
                           cpu_parts(split, choice->offloads_images != asked.offloads_images))
             : fmt::format("{} needs about {}, too little for any part of it, so it runs on the CPU", model,
                           shortage));
  return split;
}

}  // namespace

int Split::device_of(const ModelPart& part) const {
  if (gpus.empty()) return kCpu;
  if (part.kind == ModelPart::Kind::images) return image_device;
  const std::vector<int>& devices = part.kind == ModelPart::Kind::experts ? expert_devices : layer_devices;
  return part.layer == ModelPart::kOutputLayer ? devices.back() : devices.at(part.layer);
}

void check_split_options(const ModelOptions& options) {
  if (options.gpu_layers.value_or(0) < 0)
    fail("the layers on the GPU must be 0 or more, not {}", *options.gpu_layers);
  if (options.cpu_moe_layers.value_or(0) < 0)
    fail("the layers with experts on the CPU must be 0 or more, not {}", *options.cpu_moe_layers);
  if (options.main_gpu < -1) fail("the main GPU must be -1 or more, not {}", options.main_gpu);
  constexpr float kLargestProportion = 1e30F;
  for (const float proportion : options.tensor_split) {
    if (!(proportion >= 0 && proportion <= kLargestProportion))
      fail("a tensor split's proportions must be from 0 to {:g}, not {}", kLargestProportion, proportion);
  }
}

std::vector<GpuInfo> usable_gpus(std::vector<GpuInfo> named, const ModelOptions& options) {
  if (options.split_mode != SplitMode::none || named.empty()) return named;
  if (options.main_gpu < 0) return {};
  if (options.main_gpu >= std::ssize(named)) {
    fail({remedy::lower(Setting::main_gpu)}, "there is no GPU {}, as the last is number {}", options.main_gpu,
         named.size() - 1);
  }
  return {named[options.main_gpu]};
}

Split plan_split(const std::string& model, const ModelSize& size, const std::vector<GpuInfo>& gpus,
                 double host_memory, const ModelOptions& options) {
  std::vector<std::string> warnings;
  const std::vector<float> proportions = proportions_for(gpus.size(), options, warnings);
  const SplitPlanner all(size, gpus, proportions, host_memory, options);
  // Unasked, a model takes several GPUs only if one is too small.
  const SplitPlanner one(size, {gpus[all.roomiest()]}, {}, host_memory, options);
  const bool is_named = lower_case(options.device) != "auto";
  const bool takes_one = !is_named && proportions.empty() && one.fits(one.asked());
  Split split = choose_split(model, takes_one ? one : all, is_named, options);

  const bool has_experts =
      std::ranges::any_of(size.layers, [](const LayerSize& layer) { return layer.experts.on_cpu > 0; });
  if (options.cpu_moe_layers > 0 && !has_experts)
    warnings.push_back(fmt::format("{} has no experts to keep on the CPU", model));
  if (options.gpu_layers && split.gpu_layers < all.asked().gpu_layers) {
    warnings.push_back(
        fmt::format("{} layers are offloaded, not {}, as layers that share a KV cache stay together",
                    split.gpu_layers, all.asked().gpu_layers));
  }
  split.warnings.insert(split.warnings.end(), warnings.begin(), warnings.end());
  return split;
}

}  // namespace fovea
