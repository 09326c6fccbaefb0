#pragma once

#include <filesystem>

namespace fovea::documents {

inline constexpr std::filesystem::perms kOwnerOnly =
    std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;

/// The widest permissions with which a new file in `folder` is open to nobody who cannot read `source`.
std::filesystem::perms permissions_like(const std::filesystem::path& source,
                                        const std::filesystem::path& folder);

}  // namespace fovea::documents
