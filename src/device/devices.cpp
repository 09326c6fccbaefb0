#include "device/devices.h"

#include <strings.h>

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"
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

std::vector<GpuInfo> gpus_meant_by(const std::string& name) {
  const auto is = [&](const std::string& other) { return strcasecmp(name.c_str(), other.c_str()) == 0; };
  // llama.cpp's word for the CPU is none.
  if (is("cpu") || is("none")) return {};
  std::vector<GpuInfo> gpus = find_gpus();
  if (is("auto")) {
    std::erase_if(gpus, [](const GpuInfo& gpu) { return gpu.kind == GpuInfo::Kind::software; });
    std::ranges::stable_sort(gpus, [](const GpuInfo& a, const GpuInfo& b) {
      return a.kind != b.kind ? a.kind < b.kind : a.free_bytes > b.free_bytes;
    });
    return gpus;
  }
  std::erase_if(gpus, [&](const GpuInfo& gpu) { return !is(gpu.name); });
  if (!gpus.empty()) return gpus;
  if (name.find(',') != name.npos)
    fail({remedy::set(Setting::device)}, "a model runs on one device, not on '{}'", name);
  fail({remedy::set(Setting::device)}, "there is no device '{}'{}", name,
       has_gpu_support() ? "" : " in this build, as only `make gpu` builds fovea for GPUs");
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
