#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fovea::bpe {

/// Byte-level vocabularies write each byte as one printable character, such as 'Ġ' for a space.
std::string to_byte_alphabet(std::string_view bytes);

/// nullopt if `text` has a character that stands for no byte.
std::optional<std::string> from_byte_alphabet(std::string_view text);

}  // namespace fovea::bpe
