#include "fovea/convert.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/error.h"
#include "base/output_file.h"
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

/// False if the same bytes are at the destination. Conversions of one model to several types share a
/// projector.
bool needs_publishing(const StagedFile& file, bool overwrites) {
  if (overwrites || !is_name_taken(file.destination())) return true;
  if (!have_same_bytes(file.path(), file.destination())) refuse_to_replace(file.destination());
  return false;
}

/// The text file comes last, so that it is never there without its projector.
void publish_pair(StagedFile& text, std::optional<StagedFile>& projector, bool overwrites) {
  const bool publishes_text = needs_publishing(text, overwrites);
  const bool is_projector_new = projector && !is_name_taken(projector->destination());
  if (projector && needs_publishing(*projector, overwrites)) projector->publish();
  try {
    if (publishes_text) text.publish();
  } catch (const Error&) {
    if (projector && is_projector_new) unlink(projector->destination().c_str());
    throw;
  }
}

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

  const auto write = [&](const gguf::PlannedFile& planned, StagedFile& file) {
    const auto report = [&](std::uint64_t done, std::uint64_t total) {
      if (options.on_written) options.on_written({file.destination().filename(), done, total});
    };
    gguf::write(file, planned.metadata, planned.tensors, {&pool, report, options.download.stop});
  };
  StagedFile text(text_path);
  std::optional<StagedFile> projector;
  write(pair.text, text);
  if (pair.projector) write(*pair.projector, projector.emplace(projector_path));
  pair.source->require_unchanged();
  publish_pair(text, projector, options.overwrites);
  return projector ? std::vector{text_path, projector_path} : std::vector{text_path};
}

}  // namespace fovea
