#include "fovea/convert.h"

#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/streams.h"
#include "fovea/types/error.h"

namespace fovea::cli {

void execute(const ConvertCommand& convert) {
  if (std::filesystem::path(convert.folder).extension() == ".gguf") {
    throw Error("-o takes a folder, in which the files are named after the model and the type");
  }
  handle_termination();
  Reporter reporter;
  ConvertOptions options = convert.options;
  options.on_written = [&](const DownloadProgress& progress) { reporter.show(progress, "writing"); };
  options.on_warning = [&](const std::string& warning) { reporter.note("warning: " + warning); };
  const std::vector<std::filesystem::path> paths = interruptible([&](const std::stop_token& stop) {
    report_download(options.download, reporter, stop);
    return fovea::convert(convert.model, convert.folder, options);
  });
  reporter.erase_bar();
  reporter.release();
  for (const std::filesystem::path& path : paths) write_output(path.string() + '\n');
}

}  // namespace fovea::cli
