#include "server/media/base64.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <cstdint>

namespace fovea::server {
namespace {

enum : std::uint8_t { kSpace = 64, kPadding, kForeign };

constexpr std::array<std::uint8_t, 256> kValues = [] {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, 256> values{};
  values.fill(kForeign);
  for (std::uint8_t value = 0; const unsigned char c : kAlphabet) values[c] = value++;
  for (const unsigned char c : std::string_view(" \t\r\n\f")) values[c] = kSpace;
  values['-'] = values['+'];
  values['_'] = values['/'];
  values['='] = kPadding;
  return values;
}();

}  // namespace

std::optional<std::string> decode_base64(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  std::uint32_t bits = 0;
  int bit_count = 0;
  for (const unsigned char c : text) {
    const std::uint8_t value = kValues[c];
    if (value == kForeign) return std::nullopt;
    if (value == kPadding) bit_count = 0;  // a file that was encoded piece by piece goes on
    if (value >= kSpace) continue;
    bits = bits << 6 | value;
    bit_count += 6;
    if (bit_count < 8) continue;
    bit_count -= 8;
    bytes += static_cast<char>(bits >> bit_count);
  }
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string data_url(std::string_view media_type, std::string_view bytes) {
  return fmt::format("data:{};base64,{}", media_type, encode_base64(bytes));
}

}  // namespace fovea::server
