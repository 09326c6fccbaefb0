#include "hub/stored_models.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "checkpoint/gguf_names.h"
#include "checkpoint/weight_files.h"
#include "hub/cache.h"
#include "hub/environment.h"
#include "hub/pull.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;
using gguf_names::Names;

/// Without its folder, its ending and its part number.
std::string gguf_stem(const std::string& file) {
  const std::string stem = fs::path(file).stem();
  return stem.substr(0, stem.rfind("-00001-of-"));
}

/// What a model's files of all quants, and their projectors, have in common.
std::string gguf_base(const std::string& file) {
  const std::string stem = replaced(replaced(lower_case(gguf_stem(file)), "mmproj-", ""), "-mmproj", "");
  return stem.substr(0, stem.find_last_of("-."));
}

/// Goes by name. Where all the files are of one model, any projector is taken to be its own.
GgufPaths paired(const fs::path& folder, const std::string& model, const Names& files) {
  const auto is_kin = [base = gguf_base(model)](const std::string& file) { return gguf_base(file) == base; };
  Names projectors = gguf_names::projectors(files);
  const bool is_guessed = std::ranges::none_of(projectors, is_kin);
  if (!is_guessed || !std::ranges::all_of(gguf_names::models(files), is_kin))
    std::erase_if(projectors, std::not_fn(is_kin));
  const std::optional<std::string> projector = gguf_names::best_projector(projectors, model);
  return {folder / model, projector ? folder / *projector : fs::path(), is_guessed};
}

/// `within` leads from `root` to the folder to search.
void add_folder_models(const fs::path& root, const fs::path& within, std::vector<StoredModel>& found) {
  const fs::path folder = within.empty() ? root : root / within;
  const Names files = file_names(folder);
  const Names ggufs = gguf_names::models(files);
  const bool is_checkpoint = has_safetensors(files) || (ggufs.empty() && is_file(folder / "config.json"));
  if (is_checkpoint) found.push_back({within.empty() ? fs::canonical(root).filename() : within, folder});
  const bool takes_folder_name = ggufs.size() == 1 && !within.empty() && !is_checkpoint;
  for (const std::string& file : ggufs)
    found.push_back({takes_folder_name ? within : within / gguf_stem(file), {}, paired(folder, file, files)});
  if (is_checkpoint || within.has_parent_path()) return;
  for (const std::string& name : files) {
    if (std::error_code absent; !name.starts_with('.') && fs::is_directory(folder / name, absent))
      add_folder_models(root, within / name, found);
  }
}

/// A commit goes by one of its branches or tags, if it has any, and by main before the others.
void add_revisions(const fs::path& root, std::set<std::string>& names) {
  constexpr std::string_view kPrefix = "models--";
  for (const std::string& entry : file_names(root)) {
    if (!entry.starts_with(kPrefix)) continue;
    Names revisions = file_names(root / entry / "refs");
    std::ranges::sort(revisions, {}, [](const std::string& ref) { return std::pair(ref != "main", ref); });
    std::ranges::copy(file_names(root / entry / "snapshots"), std::back_inserter(revisions));
    std::set<std::string> commits;
    for (const std::string& revision : revisions) {
      const auto name = HubName::parse(replaced(entry.substr(kPrefix.size()), "--", "/") + '@' + revision);
      const std::optional<std::string> commit = name ? HubCache(root, *name).commit() : std::nullopt;
      if (commit && commits.insert(*commit).second) names.insert(name->text());
    }
  }
}

/// The older llama.cpp left manifest=OWNER=NAME=QUANT.json beside its files.
void add_manifests(const fs::path& folder, std::set<std::string>& names) {
  for (const std::string& entry : file_names(folder)) {
    const std::vector<std::string_view> words = split_at(entry, "=");
    if (words.size() == 4 && words[0] == "manifest") names.insert(fmt::format("{}/{}", words[1], words[2]));
  }
}

std::optional<GgufPaths> find_offline(const GgufRequest& request) {
  try {
    return pull_gguf(request, {.offline = true}, {});
  } catch (const Error&) {
    return std::nullopt;
  }
}

StoredModel cached_gguf(const HubName& name, const std::string& file) {
  const std::string quant = gguf_names::quants({file}).front();
  const std::optional<GgufPaths> paths = find_offline({.name = name, .file = file});
  if (!paths) return {name.text() + ':' + quant, {}, GgufPaths{file}, false};
  // Two files may share a quant, but any whole words of a file's name can stand for it.
  for (const std::string& words : {quant, gguf_stem(file)}) {
    const std::optional<GgufPaths> picked = find_offline({.name = name, .quant = words});
    if (picked && picked->model == paths->model) return {name.text() + ':' + words, {}, paths};
  }
  return {paths->model, {}, paths};
}

void add_cached_models(const HubName& name, std::vector<StoredModel>& found) {
  const Names ggufs = gguf_names::models(cached_files(name));
  for (const std::string& file : ggufs) found.push_back(cached_gguf(name, file));

  const HubCache cache(hub_environment::cache_folder(), name);
  const std::optional<std::string> commit = cache.commit();
  if (!commit) return;
  const fs::path snapshot = cache.snapshot(*commit);
  if (!is_file(snapshot / "config.json") || (!ggufs.empty() && !has_safetensors(file_names(snapshot))))
    return;
  found.push_back({name.text(), snapshot});
  try {
    pull(name, ModelFiles::all, {.offline = true}, {});
  } catch (const Error&) {
    found.back().is_complete = false;
  }
}

/// The files in llama.cpp's folder that no repository accounts for, such as downloads from a URL.
void add_loose_files(const fs::path& folder, std::vector<StoredModel>& found) {
  const Names files = file_names(folder);
  for (const std::string& file : gguf_names::models(files)) {
    const auto is_it = [&](const StoredModel& one) { return one.gguf && one.gguf->model == folder / file; };
    // Its path is its name, and that brings no projector.
    if (std::ranges::none_of(found, is_it)) found.push_back({folder / file, {}, GgufPaths{folder / file}});
  }
}

}  // namespace

std::vector<StoredModel> cached_models() {
  const fs::path llama_folder = hub_environment::llama_cache_folder();
  std::set<std::string> names;
  add_revisions(hub_environment::cache_folder(), names);
  add_revisions(llama_folder, names);
  add_manifests(llama_folder, names);
  std::vector<StoredModel> found;
  for (const std::string& text : names) {
    if (const std::optional<HubName> name = HubName::parse(text)) add_cached_models(*name, found);
  }
  add_loose_files(llama_folder, found);
  return found;
}

std::vector<StoredModel> models_in(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator probe(folder, error);
  if (error) fail("cannot read the folder {}: {}", printable(folder.string()), error.message());
  std::vector<StoredModel> found;
  add_folder_models(folder, {}, found);
  return found;
}

}  // namespace fovea
