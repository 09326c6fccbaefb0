#pragma once

// The kernels of Gated DeltaNet. Every token takes the same steps in the same order, wherever its chunk
// starts.

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/activations.h"

namespace fovea::cpu {
namespace {

HWY_FLATTEN inline void convolve(const float* const* inputs, const float* weights, int taps, int count,
                                 float* out) {
  for_vectors(count, [&](int i, int lanes) {
    Vector sum = splat(0);
    for (std::ptrdiff_t tap = 0; tap < taps; ++tap)
      sum = hn::MulAdd(load(inputs[tap] + i, lanes), load(weights + tap * count + i, lanes), sum);
    store(activate<Activation::silu>(sum), out + i, lanes);
  });
}

/// The state's columns are independent, so a strip of them goes through all tokens while it stays in the
/// first-level cache. One sweep updates the strip, and multiplies it by this token's query and the next one's
/// key.
template <int kVectors>
HWY_INLINE void delta_rule_on_strip(const DeltaRule& rule, int column) {
  constexpr int kWidth = kVectors * kLanes;
  const std::ptrdiff_t offset = std::ptrdiff_t{column} * rule.key_size;
  float* after = rule.after + offset;
  if (rule.before == nullptr) std::memset(after, 0, sizeof(float) * kWidth * rule.key_size);
  const float* state = rule.before != nullptr ? rule.before + offset : after;

  Vector recalled[kVectors];  // S^T k
  for (Vector& sum : recalled) sum = splat(0);
  for (int i = 0; i < rule.key_size; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j)
      recalled[j] =
          hn::MulAdd(load(state + i * kWidth + j * kLanes), splat(rule.tokens[0].k[i]), recalled[j]);
  }

  for (int t = 0; t < rule.count; ++t, state = after) {
    const DeltaToken token = rule.tokens[t];
    const DeltaToken next = rule.tokens[t + 1 < rule.count ? t + 1 : t];
    // Tokens lie too far apart for the processor to foresee.
    const DeltaToken& later = rule.tokens[t + 2 < rule.count ? t + 2 : t];
    for (int i = 0; i < rule.key_size; i += 16) {
      __builtin_prefetch(later.q + i);
      __builtin_prefetch(later.k + i);
    }
    const Vector decay = splat(token.decay);
    Vector delta[kVectors];
    Vector out[kVectors];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      __builtin_prefetch(later.v + column + j * kLanes);
      delta[j] =
          hn::Mul(hn::NegMulAdd(decay, recalled[j], load(token.v + column + j * kLanes)), splat(token.beta));
      out[j] = recalled[j] = splat(0);
    }
    for (int i = 0; i < rule.key_size; ++i) {
      const Vector key = splat(token.k[i]);
      const Vector query = splat(token.q[i]);
      const Vector next_key = splat(next.k[i]);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        const Vector s = hn::MulAdd(load(state + i * kWidth + j * kLanes), decay, hn::Mul(key, delta[j]));
        store(s, after + i * kWidth + j * kLanes);
        out[j] = hn::MulAdd(s, query, out[j]);
        recalled[j] = hn::MulAdd(s, next_key, recalled[j]);
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) store(out[j], token.out + column + j * kLanes);
  }
}

HWY_FLATTEN inline void delta_rule(const DeltaRule& arguments) {
  const DeltaRule rule = arguments;
  // As many sums as hide the latency of a multiply-add, and still fit in 16 registers where there are no
  // more.
  constexpr int kVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
  int column = 0;
  for (; column + kVectors * kLanes <= rule.value_size; column += kVectors * kLanes)
    delta_rule_on_strip<kVectors>(rule, column);
  for (; column < rule.value_size; column += kLanes) delta_rule_on_strip<1>(rule, column);
}

}  // namespace
}  // namespace fovea::cpu
