#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "checkpoint/config.h"
#include "checkpoint/gguf_names.h"
#include "checkpoint/weight_files.h"
#include "fovea/types/error.h"
#include "hub/cache.h"
#include "hub/environment.h"
#include "hub/name.h"
#include "hub/pull.h"
#include "hub/snapshot_download.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

fs::path current_snapshot(const fs::path& root, const HubName& name) {
  const HubCache cache(root, name);
  const std::optional<std::string> commit = cache.commit();
  return commit ? cache.snapshot(*commit) : fs::path();
}

bool holds(const fs::path& snapshot, const std::vector<std::string>& files) {
  return !snapshot.empty() &&
         std::ranges::all_of(files, [&](const std::string& file) { return is_file(snapshot / file); });
}

void add_files_under(const fs::path& folder, std::vector<std::string>& files) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_file(entry->path())) files.push_back(entry->path().lexically_relative(folder).string());
  }
}

std::optional<std::string> file_in_manifest(const fs::path& manifest, const char* key) {
  try {
    return Config::from_file(manifest).section(key).get<std::string>("rfilename");
  } catch (const Error&) {
    return std::nullopt;  // another program's record, and only a hint
  }
}

/// One repository's GGUF files on this machine, whoever downloaded them. Besides the Hugging Face cache,
/// llama.cpp has its own folder, in that layout or in its older one:
///
///     OWNER_NAME_FILE                  a file, with _ for every slash
///     manifest=OWNER=NAME=QUANT.json   the files that QUANT stood for; `latest` is no quant
class GgufCache {
 public:
  explicit GgufCache(HubName name) : name_(std::move(name)) {
    const fs::path llama_folder = hub_environment::llama_cache_folder();
    snapshot_ = current_snapshot(hub_environment::cache_folder(), name_);
    if (llama_folder.empty()) return;
    if (llama_folder != hub_environment::cache_folder())
      llama_snapshot_ = current_snapshot(llama_folder, name_);
    if (name_.revision == "main") flat_folder_ = llama_folder;
  }

  /// The repository's files that are known to be here.
  std::vector<std::string> files() const {
    std::vector<std::string> files;
    for (const fs::path& snapshot : {snapshot_, llama_snapshot_}) add_files_under(snapshot, files);
    // A flat name alone does not tell where the repository's name ends and the file's begins.
    for (const std::string& entry : file_names(flat_folder_)) {
      if (!entry.starts_with(manifest_prefix())) continue;
      for (const char* key : {"ggufFile", "mmprojFile"}) {
        const std::optional<std::string> file = file_in_manifest(flat_folder_ / entry, key);
        if (file && is_file(flat_path(*file))) files.push_back(*file);
      }
    }
    return files;
  }

  /// The model that the older llama.cpp was given for no quant, if it left a record.
  std::optional<std::string> default_model() const {
    if (flat_folder_.empty()) return std::nullopt;
    return file_in_manifest(flat_folder_ / (manifest_prefix() + "latest.json"), "ggufFile");
  }

  /// Where the first of a file's `parts` is, if they are all in one place.
  std::optional<std::filesystem::path> find(const std::vector<std::string>& parts) const {
    return holds(snapshot_, parts) ? snapshot_ / parts.front() : find_in_llama_folder(parts);
  }

  std::optional<std::filesystem::path> find_in_llama_folder(const std::vector<std::string>& parts) const {
    if (holds(llama_snapshot_, parts)) return llama_snapshot_ / parts.front();
    if (!flat_folder_.empty() &&
        std::ranges::all_of(parts, [&](const std::string& part) { return is_file(flat_path(part)); })) {
      return flat_path(parts.front());
    }
    return std::nullopt;
  }

 private:
  std::string manifest_prefix() const { return "manifest=" + replaced(name_.repository, "/", "=") + '='; }

  std::filesystem::path flat_path(const std::string& file) const {
    return flat_folder_ / replaced(name_.repository + '/' + file, "/", "_");
  }

  HubName name_;
  // Each is empty if there is none.
  std::filesystem::path snapshot_;
  std::filesystem::path llama_snapshot_;
  std::filesystem::path flat_folder_;  ///< it holds no revision but main
};

namespace fs = std::filesystem;
using gguf_names::Names;

struct GgufChoice {
  std::string model;
  std::optional<std::string> projector;
};

bool is_listed(const Names& files, const std::string& file) {
  return std::ranges::count(files, file) > 0;
}

std::optional<GgufChoice> choose(const GgufRequest& request, const Names& files) {
  std::optional<std::string> model;
  if (request.file.empty()) {
    model = gguf_names::best_model(gguf_names::models(files), request.quant);
  } else if (is_listed(files, request.file) && gguf_names::is_plain_path(request.file)) {
    model = request.file;
  }
  if (!model) return std::nullopt;
  if (!request.wants_projector) return GgufChoice{*model};
  return GgufChoice{*model, gguf_names::best_projector(gguf_names::projectors(files), *model)};
}

[[noreturn]] void fail_without_choice(const GgufRequest& request, const Names& files) {
  const std::string name = request.name.text();
  const Names models = gguf_names::models(files);
  if (models.empty()) {
    fail("{} has no GGUF model{}", name,
         has_safetensors(files) ? "; give its name alone to use its safetensors weights" : "");
  }
  if (!request.file.empty())
    fail("{} has no file {}; it has {}", name, printable(request.file), listed(models));
  fail("{} has no {} file; it has {}", name, printable(request.quant), listed(gguf_names::quants(models)));
}

std::optional<GgufPaths> locate(const GgufChoice& choice, const GgufCache& local) {
  const std::optional<fs::path> model = local.find(gguf_names::parts(choice.model));
  const std::optional<fs::path> projector =
      choice.projector ? local.find(gguf_names::parts(*choice.projector)) : fs::path();
  if (!model || !projector) return std::nullopt;
  return GgufPaths{*model, *projector};
}

struct CachedGguf {
  std::optional<GgufPaths> paths;
  bool is_final = false;      ///< whether the Hub's list of files could not change the answer
  bool has_settings = false;  ///< config.json, which is all that some commands need of a safetensors model
};

CachedGguf find_cached(const GgufRequest& request, const HubCache& cache, const GgufCache& local) {
  const std::optional<std::string> commit = cache.commit();
  const std::optional<Names> listing = commit ? cache.listing(*commit) : std::nullopt;
  Names files = local.files();
  const bool has_settings = !request.names_a_file() && is_listed(files, "config.json");
  if (!request.names_a_file() && has_safetensors(listing.value_or(files))) return {.is_final = true};
  if (has_settings && listing && gguf_names::models(*listing).empty()) return {.is_final = true};
  if (const std::optional<GgufChoice> choice = listing ? choose(request, *listing) : std::nullopt) {
    if (const std::optional<GgufPaths> paths = locate(*choice, local)) return {paths, true};
  }

  if (!request.file.empty()) files.push_back(request.file);
  const std::optional<GgufChoice> choice = choose(request, files);
  if (!choice) return {.has_settings = has_settings};
  const bool is_right_model = request.names_a_file() || choice->model == local.default_model() ||
                              gguf_names::has_quant(choice->model, gguf_names::kDefaultQuant);
  const bool lacks_nothing = choice->projector || !request.wants_projector;
  const std::optional<GgufPaths> paths = locate(*choice, local);
  return {paths, paths && is_right_model && lacks_nothing};
}

/// Downloads what llama.cpp's folder lacks.
GgufPaths fetch(const GgufChoice& choice, const GgufCache& local, SnapshotDownload& download,
                const DownloadCheck& check) {
  Names wanted;
  const auto place = [&](const std::string& file) {
    const Names parts = gguf_names::parts(file);
    if (const std::optional<fs::path> found = local.find_in_llama_folder(parts)) return *found;
    wanted.insert(wanted.end(), parts.begin(), parts.end());
    return download.snapshot() / parts.front();
  };
  GgufPaths paths;
  if (choice.projector) paths.projector = place(*choice.projector);
  paths.model = place(choice.model);
  if (check) check(paths.model, paths.projector, download);
  for (const std::string& file : wanted) download.fetch(file);
  download.finish();
  return paths;
}

/// Stores the list of files, which saves a request next time. A read-only cache is not an error.
void keep_listing(const SnapshotDownload& download) {
  try {
    download.finish();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
  }
}

}  // namespace

std::vector<std::string> cached_files(const HubName& name) {
  return GgufCache(name).files();
}

std::optional<GgufPaths> pull_gguf(const GgufRequest& request, const DownloadOptions& options,
                                   const DownloadCheck& check) {
  const fs::path root = hub_environment::cache_folder();
  const HubCache cache(root, request.name);
  const GgufCache local(request.name);
  const std::string model = request.name.text();
  CachedGguf cached = find_cached(request, cache, local);
  if (cached.is_final) return cached.paths;
  if (hub_environment::offline(options)) {
    if (cached.paths || !request.names_a_file()) return cached.paths;
    fail("{} of {} is not in the cache at {}, and offline mode (HF_HUB_OFFLINE) forbids downloading it",
         printable(request.file.empty() ? request.quant : request.file), model, root.string());
  }

  std::optional<SnapshotDownload> download;
  try {
    download.emplace(request.name, cache, options);
  } catch (const Error&) {
    if (!(cached.paths || cached.has_settings) || options.stop.stop_requested()) throw;
    return cached.paths;
  }
  const HubListing& listing = download->listing();
  const std::optional<GgufChoice> choice = choose(request, listing.files);
  if (!request.names_a_file() && (!choice || has_safetensors(listing.files))) {
    if (cached.has_settings && cache.commit() == listing.commit) keep_listing(*download);
    return std::nullopt;
  }
  if (!choice) fail_without_choice(request, listing.files);
  for (const std::string& part : gguf_names::parts(choice->model)) {
    if (!download->is_listed(part)) fail("{} lacks {}, a part of a split file", model, printable(part));
  }
  return fetch(*choice, local, *download, check);
}

}  // namespace fovea
