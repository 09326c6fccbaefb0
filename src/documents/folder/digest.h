#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "fovea/types/pixels.h"

// Every digest is a SHA-256 in lower-case hexadecimal.

struct evp_md_ctx_st;

namespace fovea::documents {

class Digest {
 public:
  Digest();

  Digest& add(std::string_view bytes);
  /// Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string digest_of(std::string_view bytes);
std::string digest_of(const RgbImage& image);
std::string file_digest(const std::filesystem::path& path, const std::stop_token& stop = {});

}  // namespace fovea::documents
