#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/streams.h"
#include "fovea/io.h"

namespace fovea::cli {

void execute(const PullCommand& pull) {
  Reporter reporter;
  const std::filesystem::path path = interruptible([&](const std::stop_token& stop) {
    return fovea::pull(pull.model.name, with_reported_download(pull.model.options, reporter, stop));
  });
  reporter.erase_bar();
  reporter.release();
  write_output(path.string() + '\n');
}

}  // namespace fovea::cli
