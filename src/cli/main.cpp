#include <fmt/core.h>

#include <cstdlib>
#include <exception>
#include <new>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/reporter.h"
#include "cli/streams.h"
#include "fovea/system.h"
#include "fovea/types/error.h"

namespace fovea::cli {
namespace {

constexpr int kExitUsage = 2;

void execute(const PrintCommand& print) {
  write_output(print.text);
}

void execute(const ListDevicesCommand& /*command*/) {
  for (const DeviceInfo& device : list_devices()) {
    write_output(fmt::format("{:<10} {}\n", device.name, device.description));
  }
}

int run_program(std::vector<std::string> arguments) {
  try {
    prepare_streams();
    handle_interrupts();
    std::visit([](const auto& command) { execute(command); }, parse_arguments(std::move(arguments)));
    return EXIT_SUCCESS;
  } catch (const UsageError& error) {
    report_error(fmt::format("{} (see --help)", error.what()));
    return kExitUsage;
  } catch (const Cancelled&) {
    write_diagnostic("fovea: interrupted\n");
    return interrupted_status();
  } catch (const Error& error) {
    report_error(in_flags(error));
  } catch (const std::bad_alloc&) {
    report_error("out of memory");
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace fovea::cli

int main(int argc, char** argv) {
  return fovea::cli::run_program({argv + 1, argv + argc});
}
