#include "documents/folder/digest.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "documents/folder/disk.h"

namespace fovea::documents {

std::string digest_of(std::string_view bytes) {
  return Hasher().add(bytes).finish();
}

std::string digest_of(const RgbImage& image) {
  return Hasher()
      .add(fmt::format("{}x{}\n", image.size.width, image.size.height))
      .add(image.pixels.data(), image.pixels.size())
      .finish();
}

std::string file_digest(const std::filesystem::path& path, const std::stop_token& stop) {
  constexpr std::size_t kBlockBytes = 1 << 16;
  const NamedFile file = open_to_read(path);
  Hasher digest;
  for (std::size_t offset = 0, size = file.size(); offset < size; offset += kBlockBytes) {
    throw_if_stopped(stop);
    digest.add(file.read(offset, kBlockBytes));
  }
  return digest.finish();
}

}  // namespace fovea::documents
