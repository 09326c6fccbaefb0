#include "engine/load/split_planner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace fovea {

SplitPlanner::SplitPlanner(const ModelSize& size, std::vector<GpuInfo> gpus, std::vector<float> proportions,
                           double host_memory, const ModelOptions& options)
    : size_(size),
      gpus_(std::move(gpus)),
      proportions_(std::move(proportions)),
      host_memory_(host_memory),
      options_(options),
      layers_(static_cast<int>(size.layers.size())),
      follows_(layers_) {
  for (int i = 0; i < layers_; ++i) {
    const StateSpec& state = size.layers[i].state;
    if (state.kind == StateSpec::Kind::shared_kv)
      std::fill(follows_.begin() + state.source_layer + 1, follows_.begin() + i + 1, true);
  }
}

SplitChoice SplitPlanner::asked() const {
  return {std::min(layers_, options_.gpu_layers.value_or(kAllLayers)),
          std::min(layers_, options_.cpu_moe_layers.value_or(0)), options_.offloads_images};
}

Split SplitPlanner::arrange(const SplitChoice& choice, Margin margin) const {
  Split split{.gpus = gpus_, .layer_devices = std::vector(layers_, Split::kCpu)};
  if (choice.offloads_images && size_.tower.on_gpu > 0) split.image_device = roomiest();
  int first = layers_ - choice.gpu_layers;
  while (follows_[first]) ++first;
  if (proportions_.empty()) {
    spread_by_memory(split, first, choice.cpu_moe_layers, memory(margin));
  } else {
    spread_by_proportion(split, first);
  }
  split.expert_devices = split.layer_devices;
  std::fill_n(split.expert_devices.begin(), choice.cpu_moe_layers, Split::kCpu);
  return split;
}

std::string SplitPlanner::gpu_shortage(const SplitChoice& choice, Margin margin) const {
  const std::vector<double> needed = memory(margin).gpu_bytes(arrange(choice, margin));
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    const auto free = static_cast<double>(gpus_[i].free_bytes);
    if (needed[i] <= free) continue;
    if (gpus_.size() == 1 || !proportions_.empty())
      return fmt::format("{:.1f} GB, but the GPU {} has {:.1f} GB free", needed[i] / 1e9, gpus_[i].name,
                         free / 1e9);
    double all_free = 0;
    for (const GpuInfo& gpu : gpus_) all_free += static_cast<double>(gpu.free_bytes);
    return fmt::format("{:.1f} GB in whole layers, but the {} GPUs have {:.1f} GB free",
                       std::reduce(needed.begin(), needed.end()) / 1e9, gpus_.size(), all_free / 1e9);
  }
  return {};
}

bool SplitPlanner::fits(const SplitChoice& choice) const {
  return gpu_shortage(choice, Margin::usual).empty() &&
         memory(Margin::least).host_bytes(arrange(choice, Margin::usual)) <= host_memory_;
}

std::optional<SplitChoice> SplitPlanner::largest_on_gpus() const {
  for (const bool offloads_images : {options_.offloads_images, false}) {
    SplitChoice choice = asked();
    choice.offloads_images = offloads_images;
    // An output layer alone is not worth a GPU.
    while (layers_ - choice.gpu_layers < last_run()) {
      if (gpu_shortage(choice, Margin::usual).empty()) return choice;
      if (!options_.cpu_moe_layers && choice.cpu_moe_layers < layers_) {
        ++choice.cpu_moe_layers;
      } else {
        --choice.gpu_layers;
      }
    }
  }
  return std::nullopt;
}

std::vector<Remedy> SplitPlanner::remedies() const {
  std::vector<Remedy> found;
  SplitChoice choice = asked();
  if (!proportions_.empty() && SplitPlanner(size_, gpus_, {}, host_memory_, options_).fits(choice))
    found.push_back(remedy::unset(Setting::tensor_split));
  for (choice.cpu_moe_layers = 0; choice.cpu_moe_layers <= layers_; ++choice.cpu_moe_layers) {
    if (!fits(choice)) continue;
    found.push_back(remedy::set(Setting::cpu_moe_layers, std::to_string(choice.cpu_moe_layers)));
    break;
  }
  choice = asked();
  for (choice.gpu_layers = layers_; choice.gpu_layers > 0; --choice.gpu_layers) {
    if (!fits(choice)) continue;
    found.push_back(remedy::set(Setting::gpu_layers, std::to_string(choice.gpu_layers)));
    break;
  }
  return found;
}

Split SplitPlanner::finish(const std::string& model, const SplitChoice& choice, Margin margin) const {
  Split split = arrange(choice, margin);
  if (const double needed = memory(Margin::least).host_bytes(split); needed > host_memory_) {
    fail(or_else(remedies()),
         "{} needs at least {:.1f} GB of memory beside the GPU's, but only {:.1f} GB can be used here", model,
         needed / 1e9, host_memory_ / 1e9);
  }
  split.host_bytes = memory(margin).host_weight_bytes(split);
  count_layers(split);
  drop_idle_gpus(split);
  // Estimates can be wrong, but hardly by a fifth.
  SplitPlanner tighter = *this;
  for (GpuInfo& gpu : tighter.gpus_) gpu.free_bytes -= gpu.free_bytes / 5;
  if (!tighter.fits(choice)) split.smaller = tighter.remedies();
  return split;
}

std::vector<Remedy> SplitPlanner::or_else(std::vector<Remedy> splits) const {
  if (!splits.empty()) return splits;
  splits.push_back(remedy::set(Setting::quantize));
  if (options_.context > 0) splits.push_back(remedy::lower(Setting::context));
  if (options_.kv_tokens > options_.context) splits.push_back(remedy::lower(Setting::kv_tokens));
  if (options_.offloads_images && size_.tower.on_gpu > 0)
    splits.push_back(remedy::unset(Setting::offloads_images));
  splits.push_back(remedy::use_cpu());
  return splits;
}

int SplitPlanner::roomiest() const {
  int best = -1;
  for (int i = 0; i < std::ssize(gpus_); ++i) {
    const bool takes_layers = proportions_.empty() || proportions_[i] > 0;
    if (takes_layers && (best < 0 || gpus_[i].free_bytes > gpus_[best].free_bytes)) best = i;
  }
  return best;
}

int SplitPlanner::last_run() const {
  int layer = layers_ - 2;
  while (follows_[layer]) --layer;
  return layer + 1;
}

void SplitPlanner::spread_by_proportion(Split& split, int first) const {
  std::vector<float> ends(proportions_.size());
  std::partial_sum(proportions_.begin(), proportions_.end(), ends.begin());
  const float total = ends.back();
  for (float& end : ends) end /= total;
  for (int i = first; i < layers_; ++i) {
    const float place = static_cast<float>(i - first) / static_cast<float>(layers_ - first);
    split.layer_devices[i] = follows_[i]
                                 ? split.layer_devices[i - 1]
                                 : static_cast<int>(std::ranges::upper_bound(ends, place) - ends.begin());
  }
}

void SplitPlanner::spread_by_memory(Split& split, int first, int cpu_moe_layers,
                                    const SplitMemory& needs) const {
  std::vector<double> runs(layers_);  // of a layer, with those that must follow it
  if (gpus_.back().widens_matrices()) runs[layers_ - 1] = size_.layers.back().dense.widened;
  for (int i = layers_ - 1; i >= first; --i) {
    runs[i] += needs.layer_bytes(i, i >= cpu_moe_layers);
    if (follows_[i]) runs[i - 1] = std::exchange(runs[i], 0);
  }
  // The last GPU takes whatever is left.
  const auto fill_to = [&](double share) {
    int gpu = 0;
    double used = 0;
    const auto is_over = [&] {
      const double taken = needs.fixed_bytes() + (gpu == split.image_device ? needs.tower_bytes() : 0);
      return used > share * std::max(0.0, static_cast<double>(gpus_[gpu].free_bytes) - taken);
    };
    for (int i = first; i < layers_; ++i) {
      for (used += runs[i]; is_over() && gpu + 1 < std::ssize(gpus_); ++gpu) used = runs[i];
      split.layer_devices[i] = gpu;
    }
    return !is_over();
  };
  double enough = 1;
  for (double step = 0.5; step > 1e-6 && gpus_.size() > 1; step /= 2) {
    if (fill_to(enough - step)) enough -= step;
  }
  fill_to(enough);
}

void SplitPlanner::count_layers(Split& split) const {
  double on_cpu = 0;
  double all = 0;
  for (int i = 0; i < layers_; ++i) {
    const LayerSize& layer = size_.layers[i];
    const bool is_on_gpu = split.layer_devices[i] != Split::kCpu;
    const bool has_cpu_experts = layer.experts.on_cpu > 0 && split.expert_devices[i] == Split::kCpu;
    split.gpu_layers += is_on_gpu ? 1 : 0;
    split.cpu_moe_layers += is_on_gpu && has_cpu_experts && i + 1 < layers_ ? 1 : 0;
    const double experts = layer.active_share * layer.experts.on_cpu;
    all += layer.dense.on_cpu + experts;
    on_cpu += (is_on_gpu ? 0 : layer.dense.on_cpu) + (has_cpu_experts ? experts : 0);
  }
  split.cpu_share = on_cpu / all;
}

void SplitPlanner::drop_idle_gpus(Split& split) {
  for (int gpu = static_cast<int>(split.gpus.size()) - 1; gpu >= 0; --gpu) {
    if (gpu == split.image_device || std::ranges::count(split.layer_devices, gpu) > 0) continue;
    split.gpus.erase(split.gpus.begin() + gpu);
    const auto renumber = [gpu](int& device) { device -= device > gpu ? 1 : 0; };
    std::ranges::for_each(split.layer_devices, renumber);
    std::ranges::for_each(split.expert_devices, renumber);
    renumber(split.image_device);
  }
}

}  // namespace fovea
