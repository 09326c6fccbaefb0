#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/named_file.h"
#include "fovea/types/pixels.h"

// File system calls whose failures are reported by fail_on_file.

namespace fovea::documents {

NamedFile open_to_read(const std::filesystem::path& path);

/// The lock lasts until the descriptor is closed or the process dies. Empty if someone else holds it.
FileDescriptor try_lock_file(const std::filesystem::path& path);

using TextSink = std::function<void(std::string_view)>;
/// Writes a file's bytes to the sink in pieces. Every call writes the same bytes.
using Contents = std::function<void(const TextSink&)>;

/// The bytes must outlive the result.
Contents holding(std::string_view bytes);

/// Replaces `path` atomically, just after calling `on_ready`. `temporary` must lie on the same file
/// system. The umask narrows the permissions.
void write_whole(const std::filesystem::path& path, const std::filesystem::path& temporary,
                 const Contents& contents, std::filesystem::perms permissions,
                 const std::function<void()>& on_ready = {});

/// Nothing unless `path` is a regular file.
std::optional<std::string> read_whole(const std::filesystem::path& path);

/// Creates the folder and its parents, and fails unless it is writable.
void make_writable_folder(const std::filesystem::path& path);

/// Sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// A missing file is no error.
void remove_file(const std::filesystem::path& path);
/// Moves a file or a folder. A missing source is no error.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// True for a dangling symbolic link too.
bool is_present(const std::filesystem::path& path);

/// Absolute and without links, as far as it exists.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Removes all other permissions from a regular file. Another user's file is left as it is.
void narrow_permissions(const std::filesystem::path& path, std::filesystem::perms permissions);

inline constexpr std::filesystem::perms kOwnerOnly =
    std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;

/// The widest permissions with which a new file in `folder` is open to nobody who cannot read `source`.
std::filesystem::perms permissions_like(const std::filesystem::path& source,
                                        const std::filesystem::path& folder);

// Every digest is a SHA-256 in lower-case hexadecimal.

std::string digest_of(std::string_view bytes);
std::string digest_of(const RgbImage& image);
std::string file_digest(const std::filesystem::path& path, const std::stop_token& stop = {});

}  // namespace fovea::documents
