#include <cmath>

#include "device/levels.h"
#include "device/reference.h"

namespace fovea::test {
namespace {

class GatedDeltaRule : public AtEachLevel {
 protected:
  static constexpr int kKeyHeads = 2;
  static constexpr int kValueHeads = 4;
  static constexpr int kKeySize = 24;
  static constexpr int kValueSize = 80;  // a wide strip and a narrow one
  static constexpr int kKeys = kKeyHeads * kKeySize;
  static constexpr int kChannels = 2 * kKeys + kValueHeads * kValueSize;
  static constexpr int kTaps = 4;
  static constexpr int kTokens = 37;

  void SetUp() override {
    qkvz_ = random_rows(kTokens, kChannels + kValueHeads * kValueSize);
    gates_ = random_rows(kTokens, 2 * kValueHeads);
    taps_ = random_rows(kTaps, kChannels, 0.5F);
  }

  GatedDelta layer(Device& device, bool tiles_key_heads) const {
    const Norm unit{.epsilon = 1e-6F,
                    .weight = device.upload(view_of({kKeySize, std::vector(kKeySize, 0.2F)})),
                    .group = kKeySize};
    return {kKeyHeads,
            kValueHeads,
            kKeySize,
            kValueSize,
            tiles_key_heads,
            device.upload(view_of(taps_)),
            unit,
            unit,
            {.epsilon = 1e-6F, .group = kValueSize},
            device.upload(view_of(rates_)),
            device.upload(view_of(biases_))};
  }

  /// Runs the tokens from `first` on, as many as the span's last stop.
  Rows run(Device& device, int first, RecurrentSpan& span, bool tiles_key_heads = false) const {
    const auto upload = [&](const Rows& rows) {
      return device.upload(view_of(rows).slice_rows(first, span.stops.back()));
    };
    return device.read(
        device.gated_delta(upload(qkvz_), upload(gates_), layer(device, tiles_key_heads), {&span, 1}));
  }

  static void normalise(std::span<double> values, double weight) {
    double squares = 0;
    for (const double value : values) squares += value * value;
    for (double& value : values)
      value *= weight / std::sqrt(squares / static_cast<double>(values.size()) + 1e-6);
  }

  std::vector<double> convolved(int token) const {
    std::vector<double> x(kChannels);
    for (int i = 0; i < kChannels; ++i) {
      for (int back = 0; back < kTaps && back <= token; ++back)
        x[i] += qkvz_.row(token - back)[i] * taps_.row(kTaps - 1 - back)[i];
      x[i] = plain_activation(Activation::silu, x[i]);
    }
    for (int head = 0; head < 2 * kKeyHeads; ++head)
      normalise(std::span(x).subspan(head * kKeySize, kKeySize), 0.2);
    return x;
  }

  Rows definition(bool tiles_key_heads) const {
    Rows out{kValueHeads * kValueSize};
    std::vector<double> states(std::size_t{kValueHeads} * kValueSize * kKeySize);
    for (int token = 0; token < kTokens; ++token) {
      const std::vector<double> x = convolved(token);
      for (int head = 0; head < kValueHeads; ++head) {
        const double* q = &x[(tiles_key_heads ? head % kKeyHeads : head / 2) * kKeySize];
        const double* k = q + kKeys;
        const double beta = 1 / (1 + std::exp(-gates_.row(token)[head]));
        const double decay =
            std::exp(rates_.values[head] *
                     std::log1p(std::exp(gates_.row(token)[kValueHeads + head] + biases_.values[head])));
        std::vector<double> y(kValueSize);
        for (int j = 0; j < kValueSize; ++j) {
          double* column = &states[(head * kValueSize + j) * kKeySize];
          double error = x[2 * kKeys + head * kValueSize + j];
          for (int i = 0; i < kKeySize; ++i) error -= (column[i] *= decay) * k[i];
          for (int i = 0; i < kKeySize; ++i) y[j] += (column[i] += k[i] * beta * error) * q[i];
        }
        normalise(y, 1);
        for (int j = 0; j < kValueSize; ++j)
          out.values.push_back(static_cast<float>(
              y[j] *
              plain_activation(Activation::silu, qkvz_.row(token)[kChannels + head * kValueSize + j])));
      }
    }
    return out;
  }

  Rows qkvz_;
  Rows gates_;
  Rows taps_;
  const Rows rates_{kValueHeads, {-0.01F, -0.1F, -1, -8}};
  const Rows biases_{kValueHeads, {0.5F, -1, 0, 1}};
};

// All of it is float32, but for SiLU's exponential, which is within 3e-6.
TEST_P(GatedDeltaRule, MatchesTheDefinition) {
  for (const bool tiles_key_heads : {false, true}) {
    RecurrentSpan span{.stops = {kTokens}};
    EXPECT_LT(worst_row_error(run(*make_device(), 0, span, tiles_key_heads), definition(tiles_key_heads)),
              5e-5);
  }
}

TEST_P(GatedDeltaRule, ChunksAndSnapshotsDoNotChangeABit) {
  const auto device = make_device();
  RecurrentSpan whole{.stops = {2, 20, kTokens}};
  const Rows expected = run(*device, 0, whole);
  for (const int chunk : {1, 2, 5, kTokens}) {
    RecurrentSpan span;
    for (int first = 0; first < kTokens; first += chunk) {
      span = {span.states.empty() ? Tensor() : span.states.back(), {std::min(chunk, kTokens - first)}};
      EXPECT_EQ(run(*device, first, span).values, slice(expected, first, span.stops.back()).values) << chunk;
    }
  }
  for (const int i : {0, 1}) {
    RecurrentSpan rest{whole.states[i], {kTokens - whole.stops[i]}};
    EXPECT_EQ(run(*device, whole.stops[i], rest).values,
              slice(expected, whole.stops[i], rest.stops.back()).values);
  }
}

TEST_P(GatedDeltaRule, ThreadsThatShareAHeadDoNotChangeABit) {
  const auto device = make_device(5 * kValueHeads);
  for (const bool tiles_key_heads : {false, true}) {
    RecurrentSpan span{.stops = {kTokens}};
    const Rows expected = run(*make_device(1), 0, span, tiles_key_heads);
    span = {};
    for (int first = 0; const int chunk : {12, 1, 3, 21}) {
      span = {span.states.empty() ? Tensor() : span.states.back(), {chunk}};
      EXPECT_EQ(run(*device, first, span, tiles_key_heads).values, slice(expected, first, chunk).values)
          << first;
      first += chunk;
    }
  }
}

FOVEA_AT_EACH_LEVEL(GatedDeltaRule);

}  // namespace
}  // namespace fovea::test
