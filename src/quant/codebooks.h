#pragma once

// The codebooks of the IQ1 to IQ3 types, whose entries and order are defined by ggml's file format. An entry
// has a byte for each of eight or four weights, lowest first.

#include <array>
#include <cstdint>

namespace fovea {

/// For IQ1_S and IQ1_M. The bytes 0, 8 and 16 stand for -1, 0 and 1.
extern const std::array<std::uint64_t, 2048> kIq1Codebook;

/// These hold magnitudes. IQ3_XXS's are half of ggml's, which are all even.
extern const std::array<std::uint64_t, 256> kIq2XxsCodebook;
extern const std::array<std::uint64_t, 512> kIq2XsCodebook;
extern const std::array<std::uint64_t, 1024> kIq2SCodebook;
extern const std::array<std::uint32_t, 256> kIq3XxsCodebook;
extern const std::array<std::uint32_t, 512> kIq3SCodebook;

}  // namespace fovea
