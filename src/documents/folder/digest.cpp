#include "documents/folder/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "documents/folder/disk.h"
#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

void require_hashed(bool succeeded) {
  if (!succeeded) throw EngineFailure("OpenSSL could not compute a digest");
}

}  // namespace

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require_hashed(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Digest& Digest::add(std::string_view bytes) {
  require_hashed(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

std::string Digest::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  require_hashed(EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string digest_of(std::string_view bytes) {
  return Digest().add(bytes).finish();
}

std::string digest_of(const RgbImage& image) {
  return Digest()
      .add(fmt::format("{}x{}\n", image.size.width, image.size.height))
      .add({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()})
      .finish();
}

std::string file_digest(const std::filesystem::path& path, const std::stop_token& stop) {
  constexpr std::size_t kBlockBytes = 1 << 16;
  const DiskFile file = DiskFile::to_read(path);
  Digest digest;
  for (std::size_t offset = 0, size = file.size(); offset < size; offset += kBlockBytes) {
    if (stop.stop_requested()) throw Cancelled();
    digest.add(file.read(offset, kBlockBytes));
  }
  return digest.finish();
}

}  // namespace fovea::documents
