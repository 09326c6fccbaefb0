#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace fovea {

/// A cryptographic hash, fed in pieces.
class Hasher {
 public:
  enum class Algorithm : std::uint8_t { sha256, sha1 };

  explicit Hasher(Algorithm algorithm = Algorithm::sha256);

  Hasher& add(const void* data, std::size_t bytes);
  Hasher& add(std::string_view text) { return add(text.data(), text.size()); }

  /// The digest in lower-case hexadecimal. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace fovea
