#include "hub/model_source.h"

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "checkpoint/gguf/file.h"
#include "checkpoint/gguf_names.h"
#include "checkpoint/weight_files.h"
#include "hub/pull.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

bool wants_projector(const ModelOptions& options) {
  return options.finds_projector && options.projector.empty();
}

void require_gguf(const std::string& file, const char* advice) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  const std::string shown = printable(file);
  if (status.type() == fs::file_type::not_found) fail("there is no file {}; check the path", shown);
  if (error) fail("cannot read {}: {}", shown, error.message());
  if (!fs::is_regular_file(status)) fail("{} is not a regular file; {}", shown, advice);
  if (gguf::is_gguf(file)) return;
  // Opening reports an unreadable file or a Git LFS pointer.
  if (FileStore().open(file).size == 0) fail("{} is empty; download it again", shown);
  fail("{} is a file, but not a GGUF file; {}", shown, advice);
}

std::optional<GgufPaths> find_in_folder(const fs::path& folder, const ModelOptions& options) {
  const gguf_names::Names files = file_names(folder);
  const gguf_names::Names models = gguf_names::models(files);
  const gguf_names::Names projectors =
      wants_projector(options) ? gguf_names::projectors(files) : gguf_names::Names();
  if (models.empty() || has_safetensors(files)) return std::nullopt;
  const std::string shown = printable(folder.string());
  if (models.size() > 1) fail("{} holds several GGUF models; give one of {}", shown, listed(models));
  if (projectors.size() > 1) {
    fail({remedy::set(Setting::projector)}, "{} holds several projectors: {}", shown, listed(projectors));
  }
  if (projectors.empty()) return GgufPaths{folder / models.front()};
  return GgufPaths{.model = folder / models.front(),
                   .projector = folder / projectors.front(),
                   .is_projector_guessed = true};
}

/// OWNER/NAME[@REVISION][:QUANT].
std::optional<GgufRequest> parse_request(const std::string& text, const ModelOptions& options) {
  const std::size_t colon = text.find(':');
  const std::optional<HubName> name = HubName::parse(text.substr(0, colon));
  if (!name) return std::nullopt;
  const std::string quant = colon == std::string::npos ? "" : text.substr(colon + 1);
  if (colon != std::string::npos && quant.empty())
    fail("{} needs a quant after the colon, such as Q4_K_M", text);
  // Older versions of llama.cpp, and Ollama, have a word for the default.
  return GgufRequest{*name, quant == "latest" ? "" : quant, options.hub_file, wants_projector(options)};
}

std::optional<GgufPaths> find_model(const std::string& name, const ModelOptions& options,
                                    const DownloadCheck& check) {
  std::error_code ignored;
  const fs::file_status status = fs::status(name, ignored);
  // A mistyped models/name.gguf has the form of a Hub name.
  const bool is_local =
      fs::exists(status) || (name.ends_with(".gguf") && options.hub_file.empty() && !is_http_url(name));
  const std::optional<GgufRequest> request = is_local ? std::nullopt : parse_request(name, options);
  if (!request && !options.hub_file.empty()) {
    fail({remedy::unset(Setting::hub_file)}, "{} is not a Hub repository, so it has no file to pick",
         printable(name));
  }
  if (!request && !is_local) return std::nullopt;
  if (!request && !fs::is_directory(status)) {
    require_gguf(name, "give a GGUF file, or the folder that holds config.json and the weights");
    return GgufPaths{name};
  }
  std::optional<GgufPaths> paths =
      request ? pull_gguf(*request, options.download, check) : find_in_folder(name, options);
  if (!paths && !options.projector.empty()) {
    fail({remedy::unset(Setting::projector)}, "{} is not a GGUF model, so it takes no projector",
         printable(name));
  }
  return paths;
}

}  // namespace

ModelFolder find_folder(const std::string& model, ModelFiles files, const DownloadOptions& options,
                        const DownloadCheck& check) {
  const std::string shown = printable(model);
  std::error_code error;
  const fs::file_status status = fs::status(model, error);
  if (fs::is_directory(status)) {
    if (!is_file(fs::path(model) / "config.json")) fail_without_config(shown, file_names(model));
    return ModelFolder::on_disk(model);
  }
  if (fs::exists(status)) fail("{} is a file; give the folder that holds config.json and the weights", shown);
  if (const std::optional<HubName> name = HubName::parse(model))
    return ModelFolder::on_disk(pull(*name, files, options, check));
  if (error == std::errc::permission_denied) fail("cannot read {}: {}", shown, error.message());
  if (model.starts_with('/') || model.starts_with('.') || model.starts_with('~')) {
    fail("there is no folder {}; check the path", shown);
  }
  fail("'{}' is neither a folder nor a Hub name of the form OWNER/NAME[@REVISION]", shown);
}

std::optional<GgufPaths> find_gguf(const std::string& name, const ModelOptions& options,
                                   const DownloadCheck& check) {
  const std::string& projector = options.projector;
  // First, so that a mistyped path costs no download.
  if (!projector.empty() && !is_http_url(projector))
    require_gguf(projector, "the projector is the model's mmproj file");
  std::optional<GgufPaths> paths = find_model(name, options, check);
  if (paths && !projector.empty()) {
    paths->projector =
        is_http_url(projector) ? download_gguf(projector, options.download) : fs::path(projector);
  }
  return paths;
}

}  // namespace fovea
