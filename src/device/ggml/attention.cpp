#include "device/ggml/attention.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "device/ggml/row_ops.h"

namespace fovea::ggml {
namespace {

/// Consecutive spans of one size, which go through attention as one batch.
struct EqualSpans {
  int first_row;
  int count;
  AttentionSpan each;
};

ggml_tensor* build_spans(const OpInputs& op, EqualSpans run, int head_size, int padded_size) {
  ggml_context* context = op.context;
  const std::int64_t spans = run.count;
  const std::int64_t rows = run.each.rows;
  std::array<ggml_tensor*, 3> qkv{};
  for (int i = 0; i < 3; ++i) {
    ggml_tensor* x = op.in[i];
    if (spans * rows < x->ne[1])
      x = ggml_view_2d(context, x, x->ne[0], spans * rows, x->nb[1], run.first_row * x->nb[1]);
    x = split_heads(op, i > 0 ? ggml_cast(context, x, GGML_TYPE_F16) : aligned(op, x), padded_size, rows,
                    spans);
    qkv[i] = i == 0 ? x
                    : ggml_view_4d(context, x, x->ne[0], run.each.keys, x->ne[2], spans, x->nb[1], x->nb[2],
                                   x->nb[3], 0);
  }
  return build_attention(op, {qkv[0], qkv[1], qkv[2]}, head_size);
}

#ifdef FOVEA_GGML_HAS_FLASH_ATTN_EXT_ROWS
constexpr bool kHasSlotLists = true;
constexpr int kHeadStep = 8;
#else
constexpr bool kHasSlotLists = false;
constexpr int kHeadStep = 16;  // ggml 0.12 uses tensor cores only for whole tiles, so 72 becomes 80
#endif

ggml_tensor* flash_attention(ggml_context* context, const AttentionOperands& in, float scale) {
#ifdef FOVEA_GGML_HAS_FLASH_ATTN_EXT_ROWS
  if (in.slots != nullptr)
    return ggml_flash_attn_ext_rows(context, in.q, in.k, in.v, in.mask, in.slots, scale, 0, 0);
#endif
  return ggml_flash_attn_ext(context, in.q, in.k, in.v, in.mask, scale, 0, 0);
}

/// One block's attention, to ask the device about.
ggml_tensor* trial_attention(ggml_context* context, const HeadShape& heads, int size, bool is_masked,
                             bool lists_slots) {
  ggml_tensor* kv = ggml_new_tensor_3d(context, GGML_TYPE_F16, size, kKvBlockSize, heads.key_heads);
  return flash_attention(
      context,
      {.q = ggml_new_tensor_3d(context, GGML_TYPE_F32, size, kKvBlockSize, heads.query_heads),
       .k = kv,
       .v = kv,
       .mask = is_masked ? ggml_new_tensor_2d(context, GGML_TYPE_F16, kKvBlockSize, kKvBlockSize) : nullptr,
       .slots = lists_slots ? ggml_new_tensor_1d(context, GGML_TYPE_I32, kKvBlockSize) : nullptr},
      1);
}

constexpr int kTrialTensors = 5;

}  // namespace

int padded_head_size(Backend& backend, const HeadShape& heads, bool is_masked) {
  return backend.guarded([&] {
    for (int size = round_up(heads.size, kHeadStep);; size += kHeadStep) {
      const ggml_context_ptr context = make_context(kTrialTensors);
      const ggml_tensor* node = trial_attention(context.get(), heads, size, is_masked, false);
      if (ggml_backend_supports_op(backend.handle(), node)) return size;
      if (size >= kLargestHead) backend.require(*node);
    }
  });
}

bool takes_slot_lists(Backend& backend, const HeadShape& heads, int padded_size) {
  return kHasSlotLists && backend.guarded([&] {
    const ggml_context_ptr context = make_context(kTrialTensors);
    return ggml_backend_supports_op(backend.handle(),
                                    trial_attention(context.get(), heads, padded_size, true, true));
  });
}

ggml_tensor* split_heads(const OpInputs& op, ggml_tensor* x, std::int64_t size, std::int64_t rows,
                         std::int64_t runs) {
  return ggml_permute(op.context, view_heads(op, x, size, rows, runs), 0, 2, 1, 3);
}

Tensor widen_heads(GraphRecorder& recorder, const Tensor& x, int size, int heads, int padded) {
  if (x.columns == heads * padded) return x;
  return recorder.record({x.rows, heads * padded}, {x}, [=](const OpInputs& op) {
    ggml_context* context = op.context;
    const std::int64_t given = op.in[0]->ne[0] / size;
    const std::int64_t rows = op.in[0]->ne[1];
    ggml_tensor* wide = ggml_reshape_3d(context, dense(op, op.in[0]), size, given, rows);
    if (const int zeros = padded - size; zeros > 0) wide = ggml_pad(context, wide, zeros, 0, 0, 0);
    if (given < heads) {
      wide = ggml_reshape_4d(context, wide, padded, 1, given, rows);
      wide = ggml_repeat_4d(context, wide, padded, heads / given, given, rows);
    }
    return ggml_reshape_2d(context, wide, std::int64_t{heads} * padded, rows);
  });
}

ggml_tensor* build_attention(const OpInputs& op, const AttentionOperands& operands, std::int64_t size) {
  ggml_context* context = op.context;
  const float scale = 1 / std::sqrt(static_cast<float>(size));
  ggml_tensor* x = summed_in_f32(flash_attention(context, operands, scale));
  ggml_flash_attn_ext_add_sinks(x, operands.sinks);
  const std::int64_t heads = x->ne[1];
  const std::int64_t rows = x->ne[2] * x->ne[3];
  if (size < x->ne[0])
    x = ggml_cont(context, ggml_view_3d(context, x, size, heads, rows, x->nb[1], x->nb[2], 0));
  return ggml_reshape_2d(context, x, size * heads, rows);
}

Tensor attend_within_spans(GraphRecorder& recorder, const Tensor& q, const Tensor& k, const Tensor& v,
                           const HeadShape& heads, std::span<const AttentionSpan> spans) {
  const int padded = padded_head_size(recorder.backend(), heads, false);
  const std::array qkv{widen_heads(recorder, q, heads.size, heads.query_heads, padded),
                       widen_heads(recorder, k, heads.size, heads.key_heads, padded),
                       widen_heads(recorder, v, heads.size, heads.key_heads, padded)};
  std::vector<Tensor> parts;
  for (int first_row = 0; !spans.empty();) {
    const AttentionSpan span = spans.front();
    const auto differs = [&](const AttentionSpan& other) {
      return other.rows != span.rows || other.keys != span.keys;
    };
    const auto count = static_cast<int>(std::ranges::find_if(spans, differs) - spans.begin());
    const EqualSpans run{first_row, count, span};
    parts.push_back(recorder.record(
        {count * span.rows, q.columns}, {qkv[0], qkv[1], qkv[2]},
        [run, size = heads.size, padded](const OpInputs& op) { return build_spans(op, run, size, padded); }));
    recorder.count_work(2.0 * count * span.rows * span.keys * q.columns);
    first_row += count * span.rows;
    spans = spans.subspan(count);
  }
  return join(recorder, parts, Axis::rows);
}

}  // namespace fovea::ggml
