#pragma once

#include <cmath>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector.h"

namespace fovea::cpu {
namespace {

/// Clamped so that nothing computed from the result overflows or turns subnormal.
HWY_INLINE Vector bounded_power_of_two(Vector x) {
  return power_of_two(hn::Min(hn::Max(x, splat(-60)), splat(60)));
}

/// x * sigmoid(x * slope / -log2(e))
HWY_INLINE Vector sigmoid_gate(Vector x, Vector slope) {
  return hn::Div(x, hn::Add(splat(1), bounded_power_of_two(hn::Mul(x, slope))));
}

/// With erfc from formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vector gelu_erf(Vector x) {
  const Vector z = hn::Mul(hn::Abs(x), splat(0.70710678F));
  const Vector t = hn::Div(splat(1), hn::MulAdd(z, splat(0.3275911F), splat(1)));
  Vector series = hn::MulAdd(t, splat(1.061405429F), splat(-1.453152027F));
  series = hn::MulAdd(t, series, splat(1.421413741F));
  series = hn::MulAdd(t, series, splat(-0.284496736F));
  series = hn::MulAdd(t, series, splat(0.254829592F));
  const Vector bell = bounded_power_of_two(hn::Mul(hn::Mul(z, z), splat(-kLog2E)));
  const Vector tail = hn::Mul(hn::Mul(hn::Mul(t, series), bell), splat(0.5F));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)));
}

template <Activation kActivation>
HWY_INLINE Vector activate(Vector x) {
  if constexpr (kActivation == Activation::silu) {
    return sigmoid_gate(x, splat(-kLog2E));
  } else if constexpr (kActivation == Activation::quick_gelu) {
    return sigmoid_gate(x, splat(-1.702F * kLog2E));
  } else if constexpr (kActivation == Activation::gelu_tanh) {
    // (1 + tanh(u)) / 2 is sigmoid(2u), and u = sqrt(2 / pi) * (x + 0.044715 x^3).
    constexpr float kSlope = -2 * 0.79788456F * kLog2E;
    return sigmoid_gate(x, hn::MulAdd(hn::Mul(x, x), splat(kSlope * 0.044715F), splat(kSlope)));
  } else if constexpr (kActivation == Activation::gelu_erf) {
    return gelu_erf(x);
  } else if constexpr (kActivation == Activation::squared_relu) {
    return hn::Mul(hn::Max(x, splat(0)), x);
  } else if constexpr (kActivation == Activation::sigmoid) {
    return hn::Div(splat(1), hn::Add(splat(1), bounded_power_of_two(hn::Mul(x, splat(-kLog2E)))));
  } else {
    return x;
  }
}

/// With comparisons, which keep a NaN.
HWY_INLINE Vector clamped(Vector x, Vector low, Vector high) {
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
}

template <Activation kActivation, bool kClamps>
HWY_FLATTEN void epilogue_of(const Epilogue& e) {
  [[maybe_unused]] const Vector bounds[] = {splat(e.sum_bounds.low), splat(e.sum_bounds.high),
                                            splat(e.product_bounds.low), splat(e.product_bounds.high)};
  const float* bias = e.bias;
  for (std::ptrdiff_t row = 0; row < e.rows; ++row) {
    const float* sums = e.sums + row * kSumStride;
    const float* factors = e.factors != nullptr ? e.factors + row * kSumStride : nullptr;
    const float* residual = e.residual != nullptr ? e.residual + row * e.residual_stride : nullptr;
    float* out = e.out + row * e.out_stride;
    for_vectors(e.count, [&](int i, int lanes) {
      Vector x = load(sums + i, lanes);
      if (bias != nullptr) x = hn::Add(x, load(bias + i, lanes));
      if constexpr (kClamps) x = clamped(x, bounds[0], bounds[1]);
      x = activate<kActivation>(x);
      if (factors != nullptr) x = hn::Mul(x, load(factors + i, lanes));
      if constexpr (kClamps) x = clamped(x, bounds[2], bounds[3]);
      if (residual != nullptr) x = hn::Add(x, load(residual + i, lanes));
      store(x, out + i, lanes);
    });
  }
}

template <Activation kActivation>
void epilogue_with(const Epilogue& e) {
  const auto is_set = [](const Bounds& bounds) { return bounds.low > -HUGE_VALF || bounds.high < HUGE_VALF; };
  if (is_set(e.sum_bounds) || is_set(e.product_bounds)) return epilogue_of<kActivation, true>(e);
  epilogue_of<kActivation, false>(e);
}

HWY_FLATTEN inline void soft_cap(const float* in, int count, float cap, float* out) {
  for_vectors(count, [&](int i, int lanes) {
    const Vector x = load(in + i, lanes);
    const Vector power = bounded_power_of_two(hn::Mul(x, splat(2 * kLog2E / cap)));
    const Vector tanh = hn::Div(hn::Sub(power, splat(1)), hn::Add(power, splat(1)));
    // The last term keeps a NaN or an infinity from passing as a finite logit.
    store(hn::MulAdd(tanh, splat(cap), hn::Mul(x, splat(0))), out + i, lanes);
  });
}

inline void epilogue(const Epilogue& e) {
  switch (e.activation) {
    case Activation::none:
      return epilogue_with<Activation::none>(e);
    case Activation::silu:
      return epilogue_with<Activation::silu>(e);
    case Activation::gelu_tanh:
      return epilogue_with<Activation::gelu_tanh>(e);
    case Activation::gelu_erf:
      return epilogue_with<Activation::gelu_erf>(e);
    case Activation::quick_gelu:
      return epilogue_with<Activation::quick_gelu>(e);
    case Activation::squared_relu:
      return epilogue_with<Activation::squared_relu>(e);
    case Activation::sigmoid:
      return epilogue_with<Activation::sigmoid>(e);
  }
}

}  // namespace
}  // namespace fovea::cpu
