#include "device/reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace fovea::test {
namespace {

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::multiplies<double>());
}

}  // namespace

double plain_activation(Activation activation, double x) {
  switch (activation) {
    case Activation::none:
      return x;
    case Activation::silu:
      return x / (1 + std::exp(-x));
    case Activation::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::gelu_erf:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::quick_gelu:
      return x / (1 + std::exp(-1.702 * x));
    case Activation::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::squared_relu:
      return x > 0 ? x * x : 0;
  }
  return NAN;
}

Rows plain_linear(const Rows& x, const Rows& weight, const Rows& bias) {
  Rows out{weight.count()};
  for (int row = 0; row < x.count(); ++row) {
    for (int j = 0; j < weight.count(); ++j) {
      out.values.push_back(
          static_cast<float>(dot(x.row(row), weight.row(j)) + (bias.count() > 0 ? bias.values[j] : 0)));
    }
  }
  return out;
}

Rows plain_attention(const Rows& q, const Rows& k, const Rows& v, const HeadShape& heads,
                     std::span<const Visible> visible) {
  const auto head_of = [&](const Rows& x, int row, int query_head, int count) {
    const std::size_t head = query_head / (heads.query_heads / count);
    return x.row(row).subspan(head * heads.size, heads.size);
  };
  Rows out{q.width};
  for (int row = 0; row < q.count(); ++row) {
    for (int head = 0; head < heads.query_heads; ++head) {
      std::vector<double> sums(heads.size);
      double total = 0;
      for (int key = visible[row].first; key <= visible[row].last; ++key) {
        const double score =
            dot(head_of(q, row, head, heads.query_heads), head_of(k, key, head, heads.key_heads));
        const double weight = std::exp(score / std::sqrt(heads.size));
        const std::span<const float> value = head_of(v, key, head, heads.value_heads);
        total += weight;
        for (int i = 0; i < heads.size; ++i) sums[i] += weight * value[i];
      }
      for (const double sum : sums) out.values.push_back(static_cast<float>(sum / total));
    }
  }
  return out;
}

Rows slice(const Rows& rows, int first, int count) {
  const auto begin = rows.values.begin() + std::ptrdiff_t{first} * rows.width;
  return {rows.width, {begin, begin + std::ptrdiff_t{count} * rows.width}};
}

double worst_row_error(const Rows& got, const Rows& expected) {
  if (got.width != expected.width || got.count() != expected.count()) return INFINITY;
  double worst = 0;
  for (int row = 0; row < got.count(); ++row) {
    double squares = 0;
    for (int i = 0; i < got.width; ++i)
      squares += std::pow(double{got.row(row)[i]} - expected.row(row)[i], 2);
    if (std::isnan(squares)) return INFINITY;
    if (squares > 0) worst = std::max(worst, std::sqrt(squares / dot(expected.row(row), expected.row(row))));
  }
  return worst;
}

}  // namespace fovea::test
