#include "device/cpu/gated_delta.h"

#include <array>
#include <cmath>

#include "device/cpu/row_ops.h"

namespace fovea::cpu {
namespace {

/// One value head of one sequence.
struct DeltaHead {
  const RecurrentSpan& sequence;
  int first_row;
  int rows;
  int index;
  std::array<int, 3> channels;  ///< the first of its queries, keys and values
  bool is_first_of_key_head;
};

/// A head's queries, keys and values after the convolution and the norms.
struct ConvolvedRows {
  std::array<const float*, 3> first;
  std::ptrdiff_t stride;
};

struct DeltaScratch {
  std::vector<DeltaToken> tokens;
  std::vector<const float*> inputs;
  std::vector<float> weights;
  std::vector<float> convolved;
};

/// The columns of a head's state are independent, so threads that would have no head take a part of one. The
/// parts decide the state's order in memory, so they must not depend on the batch.
int parts_of_head(const GatedDelta& layer, int threads) {
  int parts = std::max(1, threads / layer.value_heads);
  while (layer.value_size % (16 * parts) != 0) --parts;
  return parts;
}

class GatedDeltaOp {
 public:
  GatedDeltaOp(const CpuContext& context, const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
               std::span<RecurrentSpan> sequences)
      : context_(context),
        qkvz_(qkvz),
        gates_(gates),
        layer_(layer),
        sequences_(sequences),
        taps_(layer.convolution.rows),
        channels_(layer.channels()),
        sizes_{layer.key_size, layer.key_size, layer.value_size},
        head_floats_(layer.key_size * layer.value_size),
        parts_(parts_of_head(layer, context.pool->threads())),
        out_(context.allocate(qkvz.rows, layer.value_heads * layer.value_size)) {
    for (RecurrentSpan& sequence : sequences) add_sequence(sequence);
  }

  Tensor run() const {
    constexpr int kFewTokens = 8;
    const int heads = static_cast<int>(sequences_.size()) * layer_.value_heads;
    if (out_.rows <= kFewTokens * std::ssize(sequences_)) {
      // A decode step is a single job, though value heads that share a key head each convolve it.
      context_.pool->run(heads, [&](int task) {
        const DeltaHead head = head_of(task);
        const ConvolvedRows rows = convolve_head(head);
        for (int part = 0; part < parts_; ++part) update_state(head, rows, part);
        finish_head(head);
      });
      return out_;
    }

    const Tensor qkv = context_.allocate(out_.rows, channels_);
    context_.for_rows(qkv.rows, channels_, [&](int row) { convolve_row(row, floats(qkv).row(row)); });
    context_.pool->run(heads * parts_, [&](int task) {
      const DeltaHead head = head_of(task / parts_);
      const float* row = floats(qkv).row(head.first_row);
      const auto [q, k, v] = head.channels;
      update_state(head, {{row + q, row + k, row + v}, channels_}, task % parts_);
      if (parts_ == 1) finish_head(head);
    });
    if (parts_ == 1) return out_;
    context_.for_rows(out_.rows, out_.columns, [&](int row) {
      for (int head = 0; head < layer_.value_heads; ++head) gate_output(row, head);
    });
    return out_;
  }

 private:
  float* saved_input(const Tensor& state, int index) const {
    return floats(state).row(0) + layer_.value_heads * head_floats_ + index * channels_;
  }

  /// Lists the convolution's inputs, and allocates the new states.
  void add_sequence(RecurrentSpan& sequence) {
    const int first_row = first_rows_.emplace_back(static_cast<int>(windows_.size()));
    const std::size_t first_input = inputs_.size();
    if (!sequence.state) zeros_.resize(channels_);
    for (int i = 0; i + 1 < taps_; ++i)
      inputs_.push_back(sequence.state ? saved_input(sequence.state, i) : zeros_.data());
    for (int i = 0; i < sequence.stops.back(); ++i) {
      windows_.push_back(first_input + i);
      inputs_.push_back(floats(qkvz_).row(first_row + i));
    }
    sequence.states.resize(sequence.stops.size());
    for (Tensor& state : sequence.states)
      state = CpuContext::allocate_from(*context_.states, 1, layer_.state_size(taps_));
  }

  /// Heads are numbered sequence after sequence.
  DeltaHead head_of(int number) const {
    const int sequence = number / layer_.value_heads;
    const int head = number % layer_.value_heads;
    const int sharing = layer_.value_heads / layer_.key_heads;
    const int key = (layer_.tiles_key_heads ? head % layer_.key_heads : head / sharing) * layer_.key_size;
    const int keys = layer_.key_heads * layer_.key_size;
    return {.sequence = sequences_[sequence],
            .first_row = first_rows_[sequence],
            .rows = sequences_[sequence].stops.back(),
            .index = head,
            .channels = {key, keys + key, 2 * keys + head * layer_.value_size},
            .is_first_of_key_head = layer_.tiles_key_heads ? head < layer_.key_heads : head % sharing == 0};
  }

  /// The keys follow the queries, and both have `width` channels.
  void normalise(float* queries, int width) const {
    norm_row(context_.kernels, layer_.query_norm, queries, width, queries);
    norm_row(context_.kernels, layer_.key_norm, queries + width, width, queries + width);
  }

  void convolve_row(int row, float* out) const {
    context_.kernels.convolve(&inputs_[windows_[row]], floats(layer_.convolution).row(0), taps_, channels_,
                              out);
    normalise(out, layer_.key_heads * layer_.key_size);
  }

  /// The result lies in this thread's scratch.
  ConvolvedRows convolve_head(const DeltaHead& head) const {
    DeltaScratch& scratch = thread_scratch<DeltaScratch>();
    ConvolvedRows rows{.stride = 2 * layer_.key_size + layer_.value_size};
    scratch.convolved.resize(head.rows * rows.stride);
    scratch.inputs.resize(head.rows + taps_ - 1);
    for (int kind = 0; kind < 3; ++kind) {
      const int channel = head.channels[kind];
      scratch.weights.clear();
      for (int tap = 0; tap < taps_; ++tap) {
        const float* weights = floats(layer_.convolution).row(tap) + channel;
        scratch.weights.insert(scratch.weights.end(), weights, weights + sizes_[kind]);
      }
      for (std::size_t i = 0; i < scratch.inputs.size(); ++i)
        scratch.inputs[i] = inputs_[windows_[head.first_row] + i] + channel;
      float* out = &scratch.convolved[kind * layer_.key_size];
      for (int i = 0; i < head.rows; ++i)
        context_.kernels.convolve(&scratch.inputs[i], scratch.weights.data(), taps_, sizes_[kind],
                                  out + i * rows.stride);
      rows.first[kind] = out;
    }
    for (int i = 0; i < head.rows; ++i) normalise(&scratch.convolved[i * rows.stride], layer_.key_size);
    return rows;
  }

  /// Copies to each new state the head's part of the inputs that the convolution will need again.
  void save_inputs(const DeltaHead& head) const {
    for (std::size_t stop = 0; stop < head.sequence.stops.size(); ++stop) {
      const float* const* inputs = inputs_.data() + windows_[head.first_row] + head.sequence.stops[stop];
      for (int i = 0; i + 1 < taps_; ++i) {
        float* saved = saved_input(head.sequence.states[stop], i);
        for (int kind = head.is_first_of_key_head ? 0 : 2; kind < 3; ++kind)
          std::copy_n(inputs[i] + head.channels[kind], sizes_[kind], saved + head.channels[kind]);
      }
    }
  }

  DeltaToken token_of(const DeltaHead& head, const ConvolvedRows& rows, int token, int column) const {
    const float* gates = floats(gates_).row(head.first_row + token);
    const float a = gates[layer_.value_heads + head.index] + floats(layer_.decay_bias).row(0)[head.index];
    const float softplus = a > 20 ? a : std::log1p(std::exp(a));
    // The floor keeps products from turning subnormal, which is slow.
    const float decay = std::exp(std::max(floats(layer_.decay_rate).row(0)[head.index] * softplus, -40.0F));
    const auto [q, k, v] = rows.first;
    return {.q = q + token * rows.stride,
            .k = k + token * rows.stride,
            .v = v + token * rows.stride + column,
            .out = floats(out_).row(head.first_row + token) + head.index * layer_.value_size + column,
            .decay = decay,
            .beta = 1 / (1 + std::exp(-gates[head.index]))};
  }

  void update_state(const DeltaHead& head, const ConvolvedRows& rows, int part) const {
    if (part == 0) save_inputs(head);
    const int columns = layer_.value_size / parts_;
    std::vector<DeltaToken>& tokens = thread_scratch<DeltaScratch>().tokens;
    tokens.clear();
    for (int i = 0; i < head.rows; ++i) tokens.push_back(token_of(head, rows, i, part * columns));

    const auto& [state, stops, states, is_prepared] = head.sequence;
    const int offset = head.index * head_floats_ + part * columns * layer_.key_size;
    const float* before = optional_at(state, 0, offset);
    for (int done = 0, i = 0; i < std::ssize(stops); done = stops[i++]) {
      float* after = floats(states[i]).row(0) + offset;
      context_.kernels.delta_rule({before, after, &tokens[done], stops[i] - done, layer_.key_size, columns});
      before = after;
    }
  }

  const float* z_of(int row, int head) const {
    return floats(qkvz_).row(row) + channels_ + head * layer_.value_size;
  }

  void gate_output(int row, int head) const {
    float* out = floats(out_).row(row) + head * layer_.value_size;
    norm_row(context_.kernels, layer_.output_norm, out, layer_.value_size, out);
    context_.kernels.epilogue({.sums = z_of(row, head),
                               .activation = Activation::silu,
                               .factors = out,
                               .out = out,
                               .count = layer_.value_size});
  }

  void finish_head(const DeltaHead& head) const {
    constexpr int kRowsAhead = 4;
    for (int i = 0; i < head.rows; ++i) {
      if (i + kRowsAhead < head.rows)
        prefetch_floats(z_of(head.first_row + i + kRowsAhead, head.index), layer_.value_size);
      gate_output(head.first_row + i, head.index);
    }
  }

  const CpuContext& context_;
  const Tensor& qkvz_;
  const Tensor& gates_;
  const GatedDelta& layer_;
  std::span<const RecurrentSpan> sequences_;
  int taps_;
  int channels_;
  std::array<int, 3> sizes_;  ///< of a head's queries, keys and values
  int head_floats_;
  int parts_;
  Tensor out_;
  std::vector<float> zeros_;
  std::vector<int> first_rows_;
  /// For each sequence, the inputs that its state keeps and then its rows.
  std::vector<const float*> inputs_;
  std::vector<std::size_t> windows_;  ///< for each row, the first of its taps in inputs_
};

}  // namespace

Tensor gated_delta(const CpuContext& context, const Tensor& qkvz, const Tensor& gates,
                   const GatedDelta& layer, std::span<RecurrentSpan> sequences) {
  const TaskLog::Operation operation("delta-net");
  return GatedDeltaOp(context, qkvz, gates, layer, sequences).run();
}

}  // namespace fovea::cpu
