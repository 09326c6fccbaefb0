#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// The head size, padded with zeros, at which the device computes attention best. Fails if it has none.
/// CUDA has the largest sizes only under a mask.
int padded_head_size(Backend& backend, const HeadShape& heads, bool is_masked);

/// Whether the device's attention reads keys and values through a list of slots, as ggml 1.0's may.
bool takes_slot_lists(Backend& backend, const HeadShape& heads, int padded_size);

/// Heads as ggml's attention takes them, [size, rows, heads, runs], from `runs` runs of `rows` rows each.
ggml_tensor* split_heads(const OpInputs& op, ggml_tensor* x, std::int64_t size, std::int64_t rows,
                         std::int64_t runs = 1);

/// Keys or values with `heads.key_heads` heads of `padded` channels; CUDA wants as many of one as the other.
Tensor widen_heads(GraphRecorder& recorder, const Tensor& x, int size, int heads, int padded);

struct AttentionOperands {
  ggml_tensor* q = nullptr;
  ggml_tensor* k = nullptr;
  ggml_tensor* v = nullptr;
  ggml_tensor* mask = nullptr;  ///< this and the rest are optional
  ggml_tensor* sinks = nullptr;
  ggml_tensor* slots = nullptr;  ///< for each run, the rows of `k` and `v` that its mask's columns stand for
};

/// Gives rows of heads without their padding.
ggml_tensor* build_attention(const OpInputs& op, const AttentionOperands& operands, std::int64_t size);

Tensor attend_within_spans(GraphRecorder& recorder, const Tensor& q, const Tensor& k, const Tensor& v,
                           const HeadShape& heads, std::span<const AttentionSpan> spans);

}  // namespace fovea::ggml
