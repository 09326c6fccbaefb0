#include "fovea/system.h"

#include "device/cpu/dispatch.h"
#include "device/cpu/machine_limits.h"
#include "device/devices.h"
#include "engine/runtime.h"

namespace fovea {

std::string version() {
  return FOVEA_VERSION;
}

std::vector<DeviceInfo> list_devices() {
  return available_devices();
}

MachineLimits measure_machine(int threads) {
  return cpu::measure_limits(cpu::best_kernels(),
                             *std::make_shared<ThreadPool>(Runtime::thread_count(threads)));
}

}  // namespace fovea
