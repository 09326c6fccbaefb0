#include "tokenizer/bpe/decoder.h"

#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "tokenizer/bpe/byte_alphabet.h"

namespace fovea::bpe {

TokenDecoder byte_level_decoder() {
  return [](std::string token) { return from_byte_alphabet(token).value_or(std::move(token)); };
}

TokenDecoder byte_fallback_decoder() {
  return [](std::string token) {
    if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return token;
    unsigned char byte = 0;
    if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return token;
    return std::string(1, static_cast<char>(byte));
  };
}

TokenDecoder replace_decoder(std::string needle, std::string replacement) {
  if (needle.empty()) fail("a decoder that replaces the empty string is not supported");
  return [needle = std::move(needle), replacement = std::move(replacement)](const std::string& token) {
    return replaced(token, needle, replacement);
  };
}

}  // namespace fovea::bpe
