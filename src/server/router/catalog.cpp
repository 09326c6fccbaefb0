#include "server/router/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/strings.h"
#include "fovea/documents/reader.h"
#include "fovea/estimate.h"
#include "fovea/io.h"
#include "fovea/model_list.h"
#include "server/log.h"

namespace fovea::server {
namespace {

constexpr int kRestPerScan = 9;

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

/// A slash that begins a word begins a path.
std::string unless_it_has_path(const std::string& cause) {
  for (std::size_t at = 0; at < cause.size(); ++at) {
    if (cause[at] == '/' && (at == 0 || !is_alphanumeric(cause[at - 1]))) return "the server's log says why";
  }
  return cause;
}

bool is_on_disk(const std::string& name) {
  std::error_code absent;
  return std::filesystem::exists(name, absent);
}

/// Whether the library would look for it on the Hub, and not on the disk.
bool names_repository(const std::string& name) {
  const std::string repository = name.substr(0, name.find_first_of("@:"));
  return std::ranges::count(repository, '/') == 1 && is_alphanumeric(name.front()) &&
         name.find("..") == std::string::npos && !name.ends_with(".gguf") && !is_on_disk(name);
}

std::vector<ListedModel> models_on_disk(const std::filesystem::path& folder) {
  std::vector<ListedModel> models;
  const auto add = [&](const auto& list) {
    try {
      std::ranges::move(list(), std::back_inserter(models));
    } catch (const Error& error) {
      log_warning(error.what());
    }
  };
  if (!folder.empty()) add([&] { return list_models_in(std::filesystem::absolute(folder)); });
  add(list_cached_models);
  for (ListedModel& model : models) {
    if (model.name == model.path) model.name = model.path.stem();
  }
  return models;
}

ModelSource loadable(const std::optional<ModelSource>& source, const std::string& name) {
  if (!source)
    throw ApiError(404, fmt::format("model '{}' not found; /v1/models lists the models", printable(name)),
                   "model");
  if (!source->problem.empty()) throw ApiError(400, source->refusal(source->problem), "model");
  return *source;
}

}  // namespace

ModelOptions ModelSource::options(ModelOptions common) const {
  if (common.finds_projector) common.projector = projector;
  common.download.offline = true;
  return common;
}

std::string ModelSource::refusal(const std::string& cause) const {
  const std::string relative = replaced(cause, path.parent_path().string() + '/', "");
  return fmt::format("model '{}' cannot be loaded: {}", card.id, unless_it_has_path(relative));
}

Catalog::Catalog(const RouterOptions& options) : options_(options) {
  const std::lock_guard scanning(scan_mutex_);
  scan();
}

ModelSource Catalog::examine(const ListedModel& listed) const {
  ModelSource source{.card = {.id = listed.name,
                              .quant = listed.quant,
                              .file_bytes = listed.bytes,
                              .modified = listed.modified},
                     .path = listed.path,
                     .projector = listed.projector,
                     .problem = listed.problem};
  try {
    if (source.problem.empty()) {
      const ModelEstimate estimate = estimate_model(source.path, source.options(options_.model));
      source.memory_bytes = estimate.memory_bytes;
      source.card.family = estimate.family;
      source.card.format = estimate.format;
      source.card.parameters = estimate.parameters;
      source.card.trained_context = estimate.trained_context;
      source.card.stored_template = estimate.chat_template;
      source.card.reads_images = estimate.reads_images;
      source.card.reads_video = estimate.reads_video;
      source.card.is_document_model = estimate.reads_images && estimate.ocr;
    }
  } catch (const Error& error) {
    source.problem = error.message(as_flag);
  }
  return source;
}

void Catalog::scan() {
  const Clock::time_point start = Clock::now();
  const std::vector<ListedModel> models = models_on_disk(options_.folder);
  const Clock::duration duration = Clock::now() - start;
  std::map<std::string, ModelSource> found;
  for (const ListedModel& listed : models) {
    if (found.contains(listed.name)) continue;  // --models-dir comes before the caches
    const auto earlier = sources_.find(listed.name);
    const ModelSource* old = earlier != sources_.end() ? &earlier->second : nullptr;
    const bool is_unchanged = old != nullptr && old->problem.empty() && listed.problem.empty() &&
                              old->path == listed.path && old->card.modified == listed.modified &&
                              old->card.file_bytes == listed.bytes;
    const ModelSource& source = found[listed.name] = is_unchanged ? *old : examine(listed);
    if (!source.problem.empty() && (old == nullptr || old->problem != source.problem))
      log_info(fmt::format("{} is not served: {}", listed.name, source.problem));
  }
  next_scan_ = Clock::now() + kRestPerScan * duration;
  const std::lock_guard lock(mutex_);
  sources_ = std::move(found);
}

std::vector<ModelSource> Catalog::list() {
  if (const std::unique_lock scanning(scan_mutex_, std::try_to_lock); scanning && Clock::now() >= next_scan_)
    scan();
  const std::lock_guard lock(mutex_);
  std::vector<ModelSource> sources;
  for (const auto& [id, source] : sources_) {
    if (source.problem.empty()) sources.push_back(source);
  }
  return sources;
}

std::optional<ModelSource> Catalog::known(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  if (sources_.contains(name)) return sources_.at(name);
  for (const auto& [given, source] : obtained_) {
    if (given == name || source.card.id == name) return source;
  }
  constexpr std::string_view kDefaultTag = ":latest";  // Ollama's clients add it
  std::string wanted = lower_case(name);
  if (wanted.ends_with(kDefaultTag)) wanted.resize(wanted.size() - kDefaultTag.size());
  std::vector<std::string> quants;
  for (const auto& [id, source] : sources_) {
    if (lower_case(id) == wanted) return source;
    if (starts_with_any_case(id, wanted + ':')) quants.push_back(id);
  }
  if (quants.size() > 1) throw ApiError(400, "model must be one of " + listed(quants), "model");
  return quants.empty() ? std::nullopt : std::optional(sources_.at(quants.front()));
}

std::optional<ModelSource> Catalog::search(const std::string& name) {
  if (std::optional<ModelSource> source = known(name); source && source->problem.empty()) return source;
  const std::lock_guard scanning(scan_mutex_);
  scan();
  return known(name);
}

ModelSource Catalog::choose_unnamed(bool reads_documents) {
  std::vector<ModelSource> sources = list();
  if (!reads_documents) {
    if (sources.size() == 1) return sources.front();
    throw ApiError(400, "model is required; /v1/models lists the models", "model");
  }
  std::erase_if(sources, [](const ModelSource& source) { return !source.card.reads_images; });
  if (sources.empty()) {
    throw ApiError(
        404,
        fmt::format("no model here reads images; on the server, run fovea pull {}", documents::kDefaultModel),
        "model");
  }
  // What is loaded does not count, so that a document's text does not depend on other requests.
  return *std::ranges::min_element(sources, {}, [](const ModelSource& source) {
    return std::pair(source.card.id != documents::kDefaultModel, !source.card.is_document_model);
  });
}

ModelSource Catalog::find(const ModelChoice& choice) {
  return choice.name.empty() ? choose_unnamed(choice.reads_documents)
                             : loadable(search(choice.name), choice.name);
}

ModelSource Catalog::obtain(const ModelChoice& choice, const std::stop_token& stop) {
  const std::string& name = choice.name;
  if (name.empty()) return find(choice);
  std::optional<ModelSource> source = search(name);
  if (source && source->problem.empty()) return *source;
  if (options_.allows_downloads && names_repository(name)) {
    source = download(name, stop);
  } else if (options_.allows_paths && !source && is_on_disk(name)) {
    source = at_path(name);
  }
  const ModelSource obtained = loadable(source, name);
  const std::lock_guard lock(mutex_);
  return obtained_[name] = obtained;
}

ModelSource Catalog::download(const std::string& name, const std::stop_token& stop) {
  ModelOptions options = options_.model;
  options.download.stop = stop;
  options.download.on_notice = log_info;
  std::filesystem::path path;
  try {
    log_info("downloading a model for a request");
    path = pull(name, options);
  } catch (const Error& error) {
    if (!is_bad_input(error)) throw;
    log_warning(error.what());
    throw ApiError(400, "the model cannot be downloaded: " + unless_it_has_path(error.cause()), "model");
  }
  const std::lock_guard scanning(scan_mutex_);
  scan();
  for (const auto& [id, source] : sources_) {
    if (source.path == path) return source;
  }
  return at_path(path);
}

ModelSource Catalog::at_path(const std::filesystem::path& path) const {
  const std::filesystem::path whole = std::filesystem::absolute(path / "x").lexically_normal().parent_path();
  // Files in two folders may have one name.
  const auto tag = static_cast<std::uint32_t>(std::filesystem::hash_value(whole));
  ModelSource source = examine({.name = fmt::format("{}~{:08x}", whole.filename().string(), tag),
                                .path = whole,
                                .modified = std::chrono::system_clock::now()});
  source.card.file_bytes = size_on_disk(whole).value_or(source.memory_bytes);
  if (!source.problem.empty()) log_warning(source.problem);
  return source;
}

}  // namespace fovea::server
