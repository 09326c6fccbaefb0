#include "engine/load/placement.h"

#include <fmt/format.h>

#include <algorithm>

namespace fovea {
namespace {

std::string in_layers(std::ptrdiff_t count) {
  return fmt::format("{} layer{}", count, count == 1 ? "" : "s");
}

}  // namespace

std::shared_ptr<Device> device_for(const LoadedModel& model, const Split& split, const ModelPart& part) {
  const int gpu = split.device_of(part);
  return gpu == Split::kCpu ? model.cpu : model.gpus[gpu];
}

void place_layers(LoadedModel& model, const Split& split) {
  const auto place = [&](DecoderLayer& layer, int index) {
    layer.device = device_for(model, split, {ModelPart::Kind::layer, index}).get();
    Device* host = device_for(model, split, {ModelPart::Kind::experts, index}).get();
    std::optional<MixtureOfExperts>& moe = layer.feed_forward.moe;
    if (!moe || host == layer.device) return;
    moe->run_on_host = [host, experts = moe->experts](const Rows& input, const Rows& scores) {
      return host->read(
          host->experts(host->upload(view_of(input)), host->upload(view_of(scores)), experts, {}));
    };
  };
  Decoder& decoder = model.network.decoder;
  for (int i = 0; i < std::ssize(decoder.layers); ++i) place(decoder.layers[i], i);
  if (decoder.mtp) place(decoder.mtp->layer, ModelPart::kOutputLayer);
  if (model.device.get() != decoder.layers.back().device) decoder.head_device = model.device.get();
}

std::string describe_devices(const LoadedModel& model, const Split& split) {
  const std::string cpu = model.cpu->description();
  if (model.gpus.empty()) return cpu;
  const auto layers_on = [&](int device) { return std::ranges::count(split.layer_devices, device); };
  std::vector<std::string> parts;
  for (int gpu = 0; gpu < std::ssize(model.gpus); ++gpu) {
    if (layers_on(gpu) == 0) continue;
    const bool has_all = layers_on(gpu) == std::ssize(split.layer_devices);
    parts.push_back(model.gpus[gpu]->description() + (has_all ? "" : " for " + in_layers(layers_on(gpu))));
  }
  if (layers_on(Split::kCpu) > 0) parts.push_back(cpu + " for " + in_layers(layers_on(Split::kCpu)));
  if (split.cpu_moe_layers > 0)
    parts.push_back(fmt::format("experts of {} on {}", in_layers(split.cpu_moe_layers), cpu));
  if (model.tiler && (split.image_device == Split::kCpu || model.gpus.size() > 1))
    parts.push_back("images on " + model.image_device->description());
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace fovea
