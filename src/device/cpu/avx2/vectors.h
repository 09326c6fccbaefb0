#pragma once

// What the tables with 256-bit vectors share: everything but their multiply-adds.

#include <immintrin.h>

#include "device/cpu/block_layout.h"

namespace fovea::cpu {
namespace {

struct Avx2Vectors {
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));

  // The float broadcast is a plain load; on AMD the integer one also takes an arithmetic port.
  static Ints broadcast(const std::int16_t* pair) {
    Ints both;
    asm("vbroadcastss %1, %0" : "=x"(both) : "m"(*reinterpret_cast<const std::int16_t(*)[2]>(pair)));
    return both;
  }

  static Ints widen(const void* bytes) {
    return ints(_mm256_cvtepi8_epi16(_mm_loadu_si128(static_cast<const __m128i*>(bytes))));
  }

  static Ints levels(Ints codes, const LevelTable& table) {
    const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&table));
    return ints(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), raw(codes)));
  }

  static Floats halves(const std::byte* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

  static __m256i raw(Ints value) { return reinterpret_cast<__m256i>(value); }
  static Ints ints(__m256i value) { return reinterpret_cast<Ints>(value); }

  static Ints hide(Ints value) {
    asm volatile("" : "+x"(value));
    return value;
  }
};

}  // namespace
}  // namespace fovea::cpu
