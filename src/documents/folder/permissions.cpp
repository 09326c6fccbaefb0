#include "documents/folder/disk.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

gid_t group_of_new_files(const fs::path& folder) {
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0 ? status.st_gid : getegid();
}

/// For a file of `group`, by who may read the file at `path`, or enter the folder there.
fs::perms permissions_past(const fs::path& path, gid_t group) {
  using enum fs::perms;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return kOwnerOnly;
  const bool is_folder = S_ISDIR(status.st_mode);
  if ((status.st_mode & (is_folder ? S_IXGRP : S_IRGRP)) == 0) return kOwnerOnly;
  const fs::perms with_group = kOwnerOnly | group_read | group_write;
  if ((status.st_mode & (is_folder ? S_IXOTH : S_IROTH)) != 0) return with_group | others_read | others_write;
  return status.st_gid == group ? with_group : kOwnerOnly;
}

}  // namespace

fs::perms permissions_like(const fs::path& source, const fs::path& folder) {
  std::error_code unknown;
  const fs::path real_folder = fs::canonical(folder, unknown);
  const auto holds_folder = [&](const fs::path& path) {
    return std::ranges::mismatch(path, real_folder).in1 == path.end();
  };
  const gid_t group = group_of_new_files(folder);
  fs::path path = fs::canonical(source, unknown);
  fs::perms permissions = permissions_past(path, group);
  // A folder that contains both restricts both equally, so the walk stops there.
  while ((path = path.parent_path()).has_relative_path() && !holds_folder(path)) {
    permissions &= permissions_past(path, group);
  }
  return permissions;
}

}  // namespace fovea::documents
