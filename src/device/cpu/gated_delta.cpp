#include "device/cpu/gated_delta.h"

#include <cmath>

#include "device/cpu/row_ops.h"

namespace fovea::cpu {
namespace {

class GatedDeltaOp {
 public:
  GatedDeltaOp(const CpuContext& context, const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer)
      : context_(context),
        qkvz_(qkvz),
        gates_(gates),
        layer_(layer),
        taps_(layer.convolution.rows),
        channels_(layer.channels()),
        head_floats_(layer.key_size * layer.value_size),
        qkv_(context.allocate(qkvz.rows, channels_)),
        out_(context.allocate(qkvz.rows, layer.value_heads * layer.value_size)) {}

  Tensor run(std::span<RecurrentSpan> sequences) {
    std::vector<int> first_rows;
    for (RecurrentSpan& sequence : sequences) {
      first_rows.push_back(static_cast<int>(windows_.size()));
      add_sequence(sequence, first_rows.back());
    }
    context_.for_rows(qkv_.rows, channels_, [&](int row) { convolve(row); });
    context_.pool->run(static_cast<int>(sequences.size()) * layer_.value_heads, [&](int task) {
      const int sequence = task / layer_.value_heads;
      run_head(sequences[sequence], first_rows[sequence], task % layer_.value_heads);
    });
    return out_;
  }

 private:
  float* saved_input(const Tensor& state, int index) const {
    return floats(state).row(0) + layer_.value_heads * head_floats_ + index * channels_;
  }

  /// Lists the convolution's inputs, and makes the new states, with the inputs that they must keep.
  void add_sequence(RecurrentSpan& sequence, int first_row) {
    const std::size_t first_input = inputs_.size();
    if (!sequence.state) zeros_.resize(channels_);
    for (int i = 0; i + 1 < taps_; ++i)
      inputs_.push_back(sequence.state ? saved_input(sequence.state, i) : zeros_.data());
    for (int i = 0; i < sequence.stops.back(); ++i) {
      windows_.push_back(first_input + i);
      inputs_.push_back(floats(qkvz_).row(first_row + i));
    }
    sequence.states.clear();
    for (const int stop : sequence.stops) {
      const Tensor& state = sequence.states.emplace_back(
          CpuContext::allocate_from(*context_.states, 1, layer_.state_size(taps_)));
      for (int i = 0; i + 1 < taps_; ++i)
        std::copy_n(inputs_[first_input + stop + i], channels_, saved_input(state, i));
    }
  }

  void convolve(int row) const {
    float* q = floats(qkv_).row(row);
    const int keys = layer_.key_heads * layer_.key_size;
    context_.kernels.convolve(&inputs_[windows_[row]], floats(layer_.convolution).row(0), taps_, channels_,
                              q);
    norm_row(context_.kernels, layer_.query_norm, q, keys, q);
    norm_row(context_.kernels, layer_.key_norm, q + keys, keys, q + keys);
  }

  DeltaToken token_of(int row, int head) const {
    const int key_head =
        layer_.tiles_key_heads ? head % layer_.key_heads : head / (layer_.value_heads / layer_.key_heads);
    const int keys = layer_.key_heads * layer_.key_size;
    const float* qkv = floats(qkv_).row(row);
    const float* gates = floats(gates_).row(row);
    const float a = gates[layer_.value_heads + head] + floats(layer_.decay_bias).row(0)[head];
    const float softplus = a > 20 ? a : std::log1p(std::exp(a));
    // The floor keeps products from turning subnormal, which is slow.
    const float decay = std::exp(std::max(floats(layer_.decay_rate).row(0)[head] * softplus, -40.0F));
    return {.q = qkv + key_head * layer_.key_size,
            .k = qkv + keys + key_head * layer_.key_size,
            .v = qkv + 2 * keys + head * layer_.value_size,
            .out = floats(out_).row(row) + head * layer_.value_size,
            .decay = decay,
            .beta = 1 / (1 + std::exp(-gates[head]))};
  }

  void run_head(const RecurrentSpan& sequence, int first_row, int head) const {
    std::vector<DeltaToken>& tokens = thread_scratch<std::vector<DeltaToken>>();
    tokens.clear();
    for (int i = 0; i < sequence.stops.back(); ++i) tokens.push_back(token_of(first_row + i, head));

    const float* before = optional_at(sequence.state, 0, head * head_floats_);
    for (int done = 0, i = 0; i < std::ssize(sequence.stops); done = sequence.stops[i++]) {
      float* after = floats(sequence.states[i]).row(0) + head * head_floats_;
      context_.kernels.delta_rule(
          {before, after, &tokens[done], sequence.stops[i] - done, layer_.key_size, layer_.value_size});
      before = after;
    }

    for (int i = 0; i < std::ssize(tokens); ++i) {
      constexpr int kRowsAhead = 4;
      const auto z_of = [&](int token) {
        return floats(qkvz_).row(first_row + token) + channels_ + head * layer_.value_size;
      };
      if (i + kRowsAhead < std::ssize(tokens)) prefetch_floats(z_of(i + kRowsAhead), layer_.value_size);
      float* out = tokens[i].out;
      norm_row(context_.kernels, layer_.output_norm, out, layer_.value_size, out);
      context_.kernels.epilogue({.sums = z_of(i),
                                 .activation = Activation::silu,
                                 .factors = out,
                                 .out = out,
                                 .count = layer_.value_size});
    }
  }

  const CpuContext& context_;
  const Tensor& qkvz_;
  const Tensor& gates_;
  const GatedDelta& layer_;
  int taps_;
  int channels_;
  int head_floats_;
  Tensor qkv_;  ///< after the convolution and the norms
  Tensor out_;
  std::vector<float> zeros_;
  std::vector<const float*>
      inputs_;  ///< for each sequence, the inputs that its state keeps and then its rows
  std::vector<std::size_t> windows_;  ///< for each row, the first of its taps in inputs_
};

}  // namespace

Tensor gated_delta(const CpuContext& context, const Tensor& qkvz, const Tensor& gates,
                   const GatedDelta& layer, std::span<RecurrentSpan> sequences) {
  const TaskLog::Operation operation("delta-net");
  return GatedDeltaOp(context, qkvz, gates, layer).run(sequences);
}

}  // namespace fovea::cpu
