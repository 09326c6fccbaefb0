#include "hub/adapter_source.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/weight_files.h"
#include "hub/environment.h"
#include "hub/pull.h"
#include "hub/snapshot_download.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

/// A model's repository is refused by its header, before its weights are downloaded.
std::optional<fs::path> pull_gguf_adapter(const GgufRequest& request, const DownloadOptions& options) {
  const std::optional<GgufPaths> paths = pull_gguf(
      request, options,
      [](const fs::path& file, const fs::path&, const FileStore& files) { open_gguf_adapter(file, files); });
  return paths ? std::optional(paths->model) : std::nullopt;
}

std::optional<fs::path> find_cached_adapter(const GgufRequest& request, const HubCache& cache) {
  const std::string commit = cache.commit().value_or("");
  if (!commit.empty()) {
    const fs::path snapshot = cache.snapshot(commit);
    if (is_file(snapshot / kAdapterFile) && is_file(snapshot / kAdapterWeightsFile)) return snapshot;
    // PEFT's files come first, since llama.cpp's converter leaves the vision encoder's part out.
    const auto listing = cache.listing(commit);
    if (listing && std::ranges::count(*listing, kAdapterFile) > 0) return std::nullopt;
  }
  return pull_gguf_adapter(request, {.offline = true});
}

fs::path pull_from_hub(const GgufRequest& request, const DownloadOptions& options) {
  if (request.names_a_file()) return pull_gguf_adapter(request, options).value();
  const fs::path root = hub_environment::cache_folder();
  const HubCache cache(root, request.name);
  if (const std::optional<fs::path> cached = find_cached_adapter(request, cache)) return *cached;
  if (hub_environment::offline(options)) {
    fail(
        "the adapter {} is neither a folder nor in the cache at {}, and offline mode (HF_HUB_OFFLINE) "
        "forbids downloading it",
        request.name.text(), root.string());
  }
  SnapshotDownload download(request.name, cache, options);
  if (!download.is_listed(kAdapterFile)) {
    if (const std::optional<fs::path> file = pull_gguf_adapter(request, options)) return *file;
  }
  require_adapter_files(request.name.text(), download.listing().files);
  for (const char* file : {"chat_template.jinja", kAdapterFile, kAdapterWeightsFile})
    download.fetch_if_listed(file);
  download.finish();
  return download.snapshot();
}

}  // namespace

fs::path find_adapter(const std::string& source, const DownloadOptions& options) {
  const std::string shown = printable(source);
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (fs::is_directory(status)) {
    require_adapter_files(shown, file_names(source));
    return source;
  }
  if (fs::exists(status)) {
    if (gguf::is_gguf(source)) return source;
    fail("the adapter {} is not a GGUF file; for PEFT's files, give the folder that holds {}", shown,
         kAdapterFile);
  }
  if (error == std::errc::permission_denied) fail("cannot read {}: {}", shown, error.message());
  const std::size_t colon = source.find(':');
  const std::optional<HubName> name = HubName::parse(source.substr(0, colon));
  // A mistyped adapters/name.gguf has the form of a Hub name.
  if (!name || source.ends_with(".gguf")) fail("there is no adapter {}; check the path", shown);
  return pull_from_hub({.name = *name,
                        .quant = colon == source.npos ? "" : source.substr(colon + 1),
                        .wants_projector = false},
                       options);
}

gguf::File open_gguf_adapter(const fs::path& path, const FileStore& files) {
  gguf::File file = gguf::open(path, files);
  if (file.metadata.get<std::string>("general.type", "") != "adapter")
    fail("{} is not an adapter; llama.cpp's convert_lora_to_gguf.py writes those", file.metadata.file());
  if (file.metadata.get<std::string>("adapter.type") != "lora")
    file.metadata.reject("adapter.type", "must be lora");
  return file;
}

}  // namespace fovea
