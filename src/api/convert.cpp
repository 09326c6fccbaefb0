#include "fovea/convert.h"

#include <unistd.h>

#include "base/error.h"
#include "engine/loaded_model.h"
#include "models/gguf/writer.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

/// A folder's own name, or a Hub name without its owner and revision.
std::string short_name(const std::string& model) {
  std::error_code error;
  if (!fs::is_directory(model, error)) return fs::path(model.substr(0, model.find('@'))).filename().string();
  const fs::path whole = fs::absolute(model).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

/// Files are written under other names, and get their own only once all of them are whole.
class StagedFiles {
 public:
  StagedFiles() = default;
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  ~StagedFiles() {
    std::error_code ignored;
    for (const fs::path& path : paths_) fs::remove(staged(path), ignored);
  }

  /// Where to write it for now.
  fs::path add(const fs::path& path) {
    std::error_code ignored;
    if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
      fail("cannot write {}: it is there already and is not a regular file", path.string());
    return staged(paths_.emplace_back(path));
  }

  /// The first file comes last, so that it is never there without the others.
  std::vector<fs::path> publish() const {
    // A projector that was there before stays, since the models of other types may use it.
    std::vector<fs::path> added;
    for (auto path = paths_.rbegin(); path != paths_.rend(); ++path) {
      std::error_code error;
      if (!fs::exists(*path, error)) added.push_back(*path);
      fs::rename(staged(*path), *path, error);
      if (!error) continue;
      std::error_code ignored;
      for (const fs::path& done : added) fs::remove(done, ignored);
      fail("cannot write {}: {}", path->string(), error.message());
    }
    return paths_;
  }

 private:
  /// Conversions to several types may run at once, and have the projector in common.
  static fs::path staged(fs::path path) { return path += fmt::format(".{}.unfinished", getpid()); }

  std::vector<fs::path> paths_;
};

}  // namespace

std::vector<fs::path> convert(const std::string& model, const fs::path& folder,
                              const ConvertOptions& options) {
  const gguf::FileType file_type = gguf::FileType::parse(options.type, "the type");
  const std::shared_ptr<ThreadPool> pool = make_pool(options.threads);
  Checkpoint checkpoint = Checkpoint::open_folder(model, options.download);
  if (checkpoint.family->load_tiler != nullptr)
    checkpoint.family->load_tiler(checkpoint.folder);  // for its refusals
  checkpoint.open_weights(model, options.download);

  const std::string name = short_name(model);
  const gguf::PlannedPair pair = gguf::plan_pair(std::move(checkpoint), name, file_type);
  if (!pair.warning.empty() && options.on_warning) options.on_warning(pair.warning);
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail("cannot create {}: {}", folder.string(), error.message());

  StagedFiles files;
  const auto write = [&](const gguf::PlannedFile& file, const std::string& file_name) {
    const auto report = [&](std::uint64_t done, std::uint64_t total) {
      if (options.on_written) options.on_written({file_name, done, total});
    };
    gguf::write(files.add(folder / file_name), file.metadata, file.tensors,
                {pool.get(), report, options.download.stop});
  };
  write(pair.text, fmt::format("{}-{}.gguf", name, file_type.name));
  if (pair.projector)
    write(*pair.projector, fmt::format("mmproj-{}-{}.gguf", name, file_type.of_projector().name));
  return files.publish();
}

}  // namespace fovea
