#pragma once

#include <functional>
#include <string>

namespace fovea::bpe {

/// One step from a token's text to the bytes that it stands for.
using TokenDecoder = std::function<std::string(std::string)>;

/// Undoes the byte alphabet. A token with a character outside it stays as it is.
TokenDecoder byte_level_decoder();

/// Turns a token of the form <0xNN> into that byte.
TokenDecoder byte_fallback_decoder();

TokenDecoder replace_decoder(std::string needle, std::string replacement);

}  // namespace fovea::bpe
