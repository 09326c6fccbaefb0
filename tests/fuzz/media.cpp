// An input is what a request gives as the URL of an image or a file.

#include <fmt/core.h>

#include "base/percent_encoding.h"
#include "fuzz/offline_exchange.h"
#include "fuzz/target.h"
#include "server/media/base64.h"
#include "server/media/sources.h"

namespace fovea::fuzz {
namespace {

std::string read_url(std::string_view url) {
  OfflineExchange exchange;
  return server::read_media(url, "url", no_outside_media(), exchange);
}

void run_media(std::string_view input) {
  require(server::decode_base64(server::encode_base64(input)) == input, "base64 reads back");
  require(read_url(server::data_url("image/png", input)) == input, "a data URL reads back");
  std::string escaped;
  for (const unsigned char byte : input) escaped += fmt::format("%{:02x}", byte);
  require(percent_decoded(escaped) == input, "escapes read back");

  require(read_url(input).size() <= input.size(), "a URL holds no more than its length");
}

Strings media_seeds() {
  return {"data:image/png;base64,iVBORw0KGgo=", " DATA:;charset=utf-8;BASE64,YQ%3D%3DYmM=\r\n-_-_ ",
          "data:application/pdf,%25PDF-1.4%0a%zz", "aGVsbG8"};
}

}  // namespace

const Target kMedia = {"media", run_media, media_seeds,
                       "data: ;base64 , = % %00 %3D http:// https:// file://"};

}  // namespace fovea::fuzz
