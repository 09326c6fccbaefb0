#include "cli/bench/host.h"

#include <sys/utsname.h>

#include <fstream>

namespace fovea::cli {

std::string processor_name() {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  utsname names{};
  uname(&names);
  return names.machine;
}

double peak_memory_bytes() {
  // The peak that getrusage gives carries over from the program that started this one.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return 0;
}

}  // namespace fovea::cli
