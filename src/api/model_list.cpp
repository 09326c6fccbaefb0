#include "fovea/model_list.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/gguf_names.h"
#include "hub/stored_models.h"
#include "models/gguf/reader.h"
#include "models/gguf/survey.h"
#include "models/video_support.h"

namespace fovea {
namespace {

/// Gives tensors placeholder values, as a check before a download does, so that no weight is read.
class HeadersOnDisk final : public FileStore {
 public:
  StoredFile open(const std::filesystem::path& path) const override {
    const StoredFile file = FileStore::open(path);
    return {file.name, file.size, [file](std::uint64_t count) { return file.start(count); }};
  }
};

/// Fails on what a load would fail on, except in the tokenizer, which is slow to read.
Checkpoint open_checked(const StoredModel& stored) {
  const auto require_complete = [&] {
    if (!stored.is_complete) throw Error("its download is unfinished; pull it again");
  };
  if (stored.gguf) require_complete();
  Checkpoint checkpoint = stored.gguf
                              ? gguf::read_pair(*stored.gguf, gguf::open_pair(*stored.gguf, HeadersOnDisk()))
                              : Checkpoint::open_folder(stored.folder, {.offline = true});
  require_complete();
  if (!stored.gguf) {
    checkpoint.open_tensors(HeadersOnDisk());
    if (!checkpoint.folder.has_on_disk("tokenizer.json")) checkpoint.take_tokenizer();
  }
  if (checkpoint.family->load_tiler != nullptr) checkpoint.family->load_tiler(checkpoint.folder);
  gguf::survey(checkpoint);
  return checkpoint;
}

std::vector<std::filesystem::path> weight_files_of(const StoredModel& stored) {
  std::vector<std::filesystem::path> files;
  if (stored.gguf && stored.is_complete) {
    for (const std::filesystem::path& first : {stored.gguf->model, stored.gguf->projector})
      std::ranges::copy(gguf_names::parts(first), std::back_inserter(files));
  }
  for (const std::string& name : file_names(stored.folder)) {
    if (name.ends_with(".safetensors") || name.ends_with(".bin")) files.push_back(stored.folder / name);
  }
  return files;
}

/// The last word of a file's name need not be one.
std::string quant_in_name(const std::filesystem::path& file) {
  const std::string word = gguf_names::quants({file.filename()}).front();
  const std::set<std::string> starts = {"Q", "IQ", "TQ", "F", "BF", "FP", "MXFP"};
  return starts.contains(word.substr(0, word.find_first_of("0123456789"))) ? word : "";
}

ListedModel examined(const StoredModel& stored) {
  ListedModel model{.name = stored.name, .path = stored.folder, .format = "safetensors"};
  if (stored.gguf) {
    model.path = stored.gguf->model;
    model.projector = stored.gguf->projector;
    model.format = "gguf";
    model.quant = quant_in_name(model.path);
  }
  for (const std::filesystem::path& file : weight_files_of(stored)) {
    std::error_code absent;
    const std::filesystem::file_time_type written = std::filesystem::last_write_time(file, absent);
    if (absent) continue;
    model.bytes += size_on_disk(file).value_or(0);
    model.modified = std::max(model.modified, std::chrono::file_clock::to_sys(written));
  }
  try {
    const Checkpoint checkpoint = open_checked(stored);
    model.family = checkpoint.folder.config("config.json").get<std::string>("model_type");
    model.reads_images = checkpoint.family->load_tiler != nullptr;
    model.reads_video = VideoSupport(checkpoint).reads_video();
  } catch (const Error& error) {
    model.problem = error.cause();
  }
  return model;
}

std::vector<ListedModel> examined(const std::vector<StoredModel>& stored) {
  std::vector<ListedModel> models;
  models.reserve(stored.size());
  for (const StoredModel& one : stored) models.push_back(examined(one));
  std::ranges::sort(models, {}, [](const ListedModel& one) { return std::tie(one.name, one.path); });
  // As with a.gguf beside a folder a.
  std::set<std::string> names;
  for (ListedModel& model : models) {
    const std::string wanted = model.name;
    for (int number = 2; !names.insert(model.name).second; ++number)
      model.name = fmt::format("{}~{}", wanted, number);
  }
  std::ranges::sort(models, {}, &ListedModel::name);
  return models;
}

}  // namespace

std::vector<ListedModel> list_cached_models() {
  return examined(cached_models());
}

std::vector<ListedModel> list_models_in(const std::filesystem::path& folder) {
  return examined(models_in(folder));
}

}  // namespace fovea
