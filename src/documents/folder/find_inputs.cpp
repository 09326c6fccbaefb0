#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "documents/folder/disk.h"
#include "documents/folder/journal_layout.h"
#include "documents/folder/naming.h"
#include "fovea/documents/job.h"
#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

std::string cannot_read(const fs::path& path, const std::error_code& error) {
  return fmt::format("cannot read {}: {}", path.string(), error.message());
}

/// Absolute, and ending in the name that the user knows it by, even if that is a link's.
fs::path full_path(const fs::path& argument) {
  const fs::path path = fs::absolute(argument).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

fs::path shared_folder(const fs::path& folder, const fs::path& other) {
  fs::path shared;
  const auto end = std::ranges::mismatch(folder, other).in1;
  for (auto part = folder.begin(); part != end; ++part) shared /= *part;
  return shared;
}

std::vector<JobInput> place_arguments(const std::vector<fs::path>& arguments) {
  std::vector<JobInput> roots;
  std::set<fs::path> seen;
  std::map<fs::path, fs::path> base_of_name;
  for (const fs::path& argument : arguments) {
    std::error_code error;
    if (!fs::exists(fs::status(argument, error))) throw Error(cannot_read(argument, error));
    if (!seen.insert(fs::weakly_canonical(argument, error)).second && !error) continue;
    const fs::path path = full_path(argument);
    fs::path& base = base_of_name.try_emplace(path.filename(), path.parent_path()).first->second;
    base = shared_folder(base, path.parent_path());
    roots.push_back({.path = argument, .place = path});
  }
  for (JobInput& root : roots)
    root.place = root.place.lexically_relative(base_of_name[root.place.filename()]);
  if (roots.size() == 1 && fs::is_directory(roots[0].path)) roots[0].place.clear();
  return roots;
}

class InputSearch {
 public:
  explicit InputSearch(const fs::path& output) {
    std::error_code absent;
    output_ = fs::canonical(output, absent);
  }

  std::vector<JobInput> under(const JobInput& root) {
    has_met_file_ = false;
    is_root_in_output_ = lies_in_output(real_path(root.path));
    visit(root, true);
    // Links come last, so that a file that is also reached without one keeps its own name.
    for (; !links_.empty(); links_.pop_front()) visit(links_.front(), false);
    if (!has_met_file_) keep(root, fmt::format("{} holds no documents", root.path.string()));
    std::ranges::sort(found_, {}, &JobInput::place);
    return std::exchange(found_, {});
  }

 private:
  void visit(const JobInput& entry, bool is_root) {
    std::error_code error;
    const fs::file_status status = fs::status(entry.path, error);
    if (error) return keep(entry, cannot_read(entry.path, error));
    if (!fs::is_directory(status) && !fs::is_regular_file(status)) {
      return keep(entry, fmt::format("{} is not a regular file", entry.path.string()));
    }
    const fs::path real = fs::canonical(entry.path, error);
    if (error) return keep(entry, cannot_read(entry.path, error));
    if (!is_root && fs::is_regular_file(status) && is_unrecorded_output(real)) return;
    if (!seen_.insert(real).second) {
      has_met_file_ |= is_root || fs::is_regular_file(status);
    } else if (fs::is_directory(status)) {
      enter(entry);
    } else {
      keep(entry, "");
    }
  }

  bool lies_in_output(const fs::path& real) const {
    return !output_.empty() && shared_folder(output_, real) == output_;
  }

  /// If the output goes next to its sources, a file with such a name may be the user's, so it is not skipped.
  bool is_unrecorded_output(const fs::path& real) const {
    return !is_root_in_output_ && lies_in_output(real) && looks_like_output(real);
  }

  void enter(const JobInput& folder) {
    std::vector<std::string> names;
    try {
      names = names_in(folder.path);
    } catch (const Error& error) {
      return keep(folder, error.what());
    }
    for (const std::string& name : names) {
      const JobInput entry{.path = folder.path / name, .place = folder.place / name};
      if (name.starts_with('.') || is_recorded_output(entry.path)) continue;
      if (std::error_code unknown; fs::is_symlink(entry.path, unknown)) {
        links_.push_back(entry);
      } else {
        visit(entry, false);
      }
    }
  }

  void keep(JobInput entry, const std::string& problem) {
    if (!problem.empty()) entry.failure = Error(problem);
    found_.push_back(std::move(entry));
    has_met_file_ = true;
  }

  fs::path output_;
  std::set<fs::path> seen_;
  std::deque<JobInput> links_;
  std::vector<JobInput> found_;
  bool is_root_in_output_ = false;
  bool has_met_file_ = false;  ///< under this root, even one that an earlier root listed
};

}  // namespace

std::vector<JobInput> find_inputs(const std::vector<fs::path>& paths, const fs::path& output) {
  InputSearch search(output);
  std::vector<JobInput> inputs;
  for (const JobInput& root : place_arguments(paths)) {
    std::ranges::move(search.under(root), std::back_inserter(inputs));
  }
  return inputs;
}

}  // namespace fovea::documents
