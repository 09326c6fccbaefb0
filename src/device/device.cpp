#include "device/device.h"

#include "base/error.h"
#include "base/machine.h"
#include "device/cpu/cpu_device.h"
#include "device/cpu/dispatch.h"

namespace fovea {

std::vector<DeviceInfo> available_devices() {
  return {{"cpu", fmt::format("{} kernels, {} cores", cpu::best_kernels().name, usable_cores())}};
}

std::unique_ptr<Device> open_device(const std::string& name, std::shared_ptr<ThreadPool> pool) {
  if (name != "auto" && name != "cpu")
    fail("there is no device '{}'; --list-devices shows the choices", name);
  return cpu::make_device(cpu::best_kernels(), std::move(pool));
}

}  // namespace fovea
