#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/streams.h"
#include "fovea/io.h"

namespace fovea::cli {

void execute(const PullCommand& pull) {
  Reporter reporter;
  const std::filesystem::path folder = interruptible([&](const std::stop_token& stop) {
    return fovea::pull(pull.model.name, reported_download(reporter, stop));
  });
  reporter.erase_bar();
  reporter.release();
  write_output(folder.string() + '\n');
}

}  // namespace fovea::cli
