#include "tokenizer/bpe/byte_alphabet.h"

#include <array>

#include "base/utf8.h"

namespace fovea::bpe {
namespace {

constexpr int kUnprintableBytes = 68;

struct ByteAlphabet {
  std::array<char32_t, 256> character_of_byte;
  std::array<int, 256 + kUnprintableBytes> byte_of_character;  ///< -1 for none
};

/// Printable Latin-1 stands for itself; the other bytes take the codes from 256 up, in order.
constexpr ByteAlphabet kAlphabet = [] {
  ByteAlphabet alphabet{};
  alphabet.byte_of_character.fill(-1);
  int spare = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code = printable ? byte : spare++;
    alphabet.character_of_byte[byte] = code;
    alphabet.byte_of_character[code] = byte;
  }
  return alphabet;
}();

}  // namespace

std::string to_byte_alphabet(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += to_utf8(kAlphabet.character_of_byte[byte]);
  return text;
}

std::optional<std::string> from_byte_alphabet(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size, status] = character_at(text, at);
    if (code >= kAlphabet.byte_of_character.size() || kAlphabet.byte_of_character[code] < 0)
      return std::nullopt;
    bytes += static_cast<char>(kAlphabet.byte_of_character[code]);
    at += size;
  }
  return bytes;
}

}  // namespace fovea::bpe
