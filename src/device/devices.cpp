#include "device/devices.h"

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"
#include "base/strings.h"
#include "device/cpu/block_widening.h"
#include "device/cpu/cpu_device.h"
#include "device/cpu/dispatch.h"

namespace fovea {

std::vector<DeviceInfo> available_devices() {
  std::vector<DeviceInfo> devices{
      {"cpu", fmt::format("{} kernels, {} cores", cpu::best_kernels().name, usable_cores())}};
  for (const GpuInfo& gpu : find_gpus()) {
    devices.push_back(
        {gpu.name,
         fmt::format("{}, {:.1f} of {:.1f} GB free{}", gpu.description,
                     static_cast<double>(gpu.free_bytes) / 1e9, static_cast<double>(gpu.total_bytes) / 1e9,
                     gpu.kind == GpuInfo::Kind::software ? "; software, so auto skips it" : "")});
  }
  return devices;
}

std::vector<GpuInfo> real_gpus_among(std::span<const GpuInfo> all) {
  const bool has_discrete = std::ranges::count(all, GpuInfo::Kind::discrete, &GpuInfo::kind) > 0;
  std::vector<GpuInfo> gpus;
  for (const GpuInfo& gpu : all) {
    const bool is_listed = !gpu.bus_id.empty() && std::ranges::count(gpus, gpu.bus_id, &GpuInfo::bus_id) > 0;
    // Integrated GPUs all draw on one memory.
    const bool suits = has_discrete ? gpu.kind == GpuInfo::Kind::discrete
                                    : gpu.kind == GpuInfo::Kind::integrated && gpus.empty();
    if (suits && !is_listed) gpus.push_back(gpu);
  }
  return gpus;
}

std::vector<GpuInfo> gpus_meant_by(const std::string& names) {
  const std::string word = lower_case(names);
  // llama.cpp's word for the CPU is none.
  if (word == "cpu" || word == "none") return {};
  const std::vector<GpuInfo> all = find_gpus();
  if (word == "auto") return real_gpus_among(all);
  std::vector<GpuInfo> gpus;
  for (const std::string_view name : split_at(names, ",")) {
    const auto found = std::ranges::find(all, lower_case(trimmed(name)),
                                         [](const GpuInfo& gpu) { return lower_case(gpu.name); });
    if (found == all.end()) {
      fail({remedy::set(Setting::device)}, "there is no {} '{}'{}", name == names ? "device" : "GPU", name,
           has_gpu_support() ? "" : " in this build, as only `make gpu` builds fovea for GPUs");
    }
    gpus.push_back(*found);
  }
  // A GPU that is named twice is opened twice, and each handle has its share of the memory.
  for (GpuInfo& gpu : gpus) gpu.free_bytes /= std::ranges::count(gpus, gpu.name, &GpuInfo::name);
  return gpus;
}

double cpu_bytes_per_weight(DataType type) {
  const cpu::BlockLayout layout = cpu::layout_of(cpu::kernel_type(type));
  return static_cast<double>(layout.record_bytes()) / (layout.inputs() * cpu::kPanelColumns);
}

std::unique_ptr<Device> open_cpu(std::shared_ptr<ThreadPool> pool, Precision precision,
                                 CacheBits cache_bits) {
  for (const int bits : {cache_bits.keys, cache_bits.values}) {
    if (bits != 8 && bits != 16) fail("the cache holds keys and values in 8 or 16 bits, not {}", bits);
  }
  return cpu::make_device(cpu::best_kernels(), std::move(pool), precision, cache_bits);
}

}  // namespace fovea
