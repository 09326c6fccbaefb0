#include "fovea/convert.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/error.h"
#include "engine/runtime.h"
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

/// A link counts even if it leads nowhere.
bool is_name_taken(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

bool have_same_bytes(const fs::path& one, const fs::path& other) {
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

[[noreturn]] void refuse_to_replace(const fs::path& path) {
  fail({remedy::set(Setting::overwrites)}, "{} is there already and would be replaced", path.string());
}

/// Files are written under other names, and get their own only once all of them are whole.
class StagedFiles {
 public:
  explicit StagedFiles(bool overwrites) : overwrites_(overwrites) {}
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
    // Only its bytes tell whether a projector is this model's, left by a conversion to another type.
    for (const fs::path& path : paths_) {
      if (!overwrites_ && is_name_taken(path) && !have_same_bytes(staged(path), path))
        refuse_to_replace(path);
    }
    // A projector that was there before stays, since the models of other types may use it.
    std::vector<fs::path> added;
    for (auto path = paths_.rbegin(); path != paths_.rend(); ++path) {
      std::error_code error;
      if (!is_name_taken(*path)) {
        added.push_back(*path);
      } else if (!overwrites_) {
        continue;
      }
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

  bool overwrites_;
  std::vector<fs::path> paths_;
};

}  // namespace

std::vector<fs::path> convert(const std::string& model, const fs::path& folder,
                              const ConvertOptions& options) {
  const gguf::FileType file_type = gguf::FileType::parse(options.type, "the type");
  const std::string name = short_name(model);
  const fs::path text_path = folder / fmt::format("{}-{}.gguf", name, file_type.name);
  const fs::path projector_path =
      folder / fmt::format("mmproj-{}-{}.gguf", name, file_type.of_projector().name);
  if (!options.overwrites && is_name_taken(text_path)) refuse_to_replace(text_path);

  ThreadPool pool(Runtime::thread_count(options.threads));
  Checkpoint checkpoint = Checkpoint::open_folder(model, options.download);
  checkpoint.open_weights(model, options.download);

  const gguf::PlannedPair pair = gguf::plan_pair(std::move(checkpoint), name, file_type);
  if (!pair.warning.empty() && options.on_warning) options.on_warning(pair.warning);
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail("cannot create {}: {}", folder.string(), error.message());

  StagedFiles files(options.overwrites);
  const auto write = [&](const gguf::PlannedFile& file, const fs::path& path) {
    const auto report = [&](std::uint64_t done, std::uint64_t total) {
      if (options.on_written) options.on_written({path.filename(), done, total});
    };
    gguf::write(files.add(path), file.metadata, file.tensors, {&pool, report, options.download.stop});
  };
  write(pair.text, text_path);
  if (pair.projector) write(*pair.projector, projector_path);
  pair.source->require_unchanged();
  return files.publish();
}

}  // namespace fovea
