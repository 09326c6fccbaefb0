#include "base/hash.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>

#include "base/error.h"

namespace fovea {
namespace {

void check(int status) {
  if (status != 1) throw EngineFailure("OpenSSL could not compute a hash");
}

}  // namespace

Hasher::Hasher(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_) throw std::bad_alloc();
  const EVP_MD* digest = algorithm == Algorithm::sha256 ? EVP_sha256() : EVP_sha1();
  check(EVP_DigestInit_ex(context_.get(), digest, nullptr));
}

Hasher& Hasher::add(const void* data, std::size_t bytes) {
  check(EVP_DigestUpdate(context_.get(), data, bytes));
  return *this;
}

std::string Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), &length));
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + length, ""));
}

}  // namespace fovea
