#pragma once

// Kernels::hadamard: fixed signs, then a Walsh-Hadamard transform of each piece of the values. A piece is the
// largest power of two that divides their count.

#include <cstring>
#include <utility>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector_of.h"

namespace fovea::cpu {

template <typename Isa>
class HadamardKernel {
 public:
  static void run(const float* in, int count, float* out) {
    const int piece = count & -count;
    if (piece < kLanes) {
      std::memmove(out, in, sizeof(float) * count);
      return;
    }
    if constexpr (kLanes == 16) {
      if (count == kQuantBlock) return run_in_registers(in, out);
    }
    const float gain = 1 / __builtin_sqrtf(static_cast<float>(piece));
    for (int i = 0; i < count; i += kLanes)
      store(mix_lanes<1>(load(in + i) * load(&kSigns.of[i]) * gain), out + i);
    int stride = kLanes;
    for (; 8 * stride <= piece; stride *= 8) mix_vectors<8>(out, count, stride);
    if (4 * stride == piece) mix_vectors<4>(out, count, stride);
    if (2 * stride == piece) mix_vectors<2>(out, count, stride);
  }

 private:
  using Floats = typename Isa::Floats;
  static constexpr int kLanes = sizeof(Floats) / sizeof(float);

  /// Without them, values that share a mean would gather in one.
  static constexpr struct Signs {
    float of[kQuantBlock];
  } kSigns = [] {
    Signs signs{};
    std::uint32_t state = 1;
    for (float& sign : signs.of) {
      state = state * 1664525 + 1013904223;
      sign = state >> 31 == 0 ? 1 : -1;
    }
    return signs;
  }();

  static Floats load(const float* from) {
    Floats values;
    std::memcpy(&values, from, sizeof(values));
    return values;
  }
  static void store(Floats values, float* to) { std::memcpy(to, &values, sizeof(values)); }

  template <int kStride, std::size_t... kLane>
  [[gnu::always_inline]] static Floats butterflies(Floats x, std::index_sequence<kLane...>) {
    return multiply_add<Isa, Floats>(x, Floats{((kLane & kStride) == 0 ? 1.0F : -1.0F)...},
                                     __builtin_shufflevector(x, x, (kLane ^ kStride)...));
  }

  template <int kStride>
  [[gnu::always_inline]] static Floats mix_lanes(Floats x) {
    if constexpr (kStride == kLanes) {
      return x;
    } else {
      return mix_lanes<2 * kStride>(butterflies<kStride>(x, std::make_index_sequence<kLanes>()));
    }
  }

  template <int kCount>
  [[gnu::always_inline]] static void mix(Floats (&x)[kCount]) {
#pragma GCC unroll 4
    for (int apart = 1; apart < kCount; apart *= 2) {
#pragma GCC unroll 16
      for (int i = 0; i < kCount; ++i) {
        if ((i & apart) != 0) continue;
        const Floats difference = x[i] - x[i + apart];
        x[i] += x[i + apart];
        x[i + apart] = difference;
      }
    }
  }

  static void run_in_registers(const float* in, float* out) {
    constexpr float kGain = 1.0F / 16;
    Floats x[kQuantBlock / kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kQuantBlock; i += kLanes)
      x[i / kLanes] = mix_lanes<1>(load(in + i) * (load(&kSigns.of[i]) * kGain));
    mix(x);
#pragma GCC unroll 16
    for (int i = 0; i < kQuantBlock; i += kLanes) store(x[i / kLanes], out + i);
  }

  /// Mixes each `kCount` vectors that lie `stride` apart.
  template <int kCount>
  static void mix_vectors(float* values, int count, int stride) {
    for (float* group = values; group != values + count; group += kCount * stride) {
      for (float* first = group; first != group + stride; first += kLanes) {
        Floats x[kCount];
#pragma GCC unroll 8
        for (int i = 0; i < kCount; ++i) x[i] = load(first + i * stride);
        mix(x);
#pragma GCC unroll 8
        for (int i = 0; i < kCount; ++i) store(x[i], first + i * stride);
      }
    }
  }
};

}  // namespace fovea::cpu
