#pragma once

#include <cstdint>
#include <string>

namespace fovea {

/// What the Hub says of one file of one commit.
struct RemoteFile {
  std::string commit;
  std::string name;
  std::string checksum;  ///< the SHA-256 of a Git LFS file, or git's SHA-1 of any other
  std::uint64_t size = 0;
};

}  // namespace fovea
