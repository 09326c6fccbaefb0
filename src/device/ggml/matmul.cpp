#include "device/ggml/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/thread_pool.h"
#include "device/ggml/row_ops.h"
#include "quant/blocks.h"

namespace fovea::ggml {
namespace {

/// A tensor for each run of parts that are stored alike.
struct MatrixParts : DeviceData {
  struct TypedPart {
    Tensor padded;
    int outputs;
  };
  std::vector<TypedPart> all;
};

// Where subgroups have 8 lanes, ggml 0.12's Vulkan matmul for 32 outputs or fewer writes outside its tile.
constexpr int kFewestOutputs = 64;

ggml_type device_type(const TensorView& part) {
  return is_quantized(part.type) ? static_cast<ggml_type>(info_of(part.type).gguf_number) : GGML_TYPE_F16;
}

void write_halves(const TensorView& part, int row, std::byte* out) {
  constexpr float kLargestHalf = 65504;
  std::vector<float> values(part.columns);
  part.read_row(row, values.data());
  for (const float value : values) {
    if (std::isfinite(value) && std::abs(value) > kLargestHalf)
      fail({remedy::use_cpu()}, "a weight of {} is too large for a GPU's 16 bits", value);
    const std::uint16_t half = to_f16(value);
    out = std::copy_n(reinterpret_cast<const std::byte*>(&half), sizeof half, out);
  }
}

void upload_part(Backend& backend, ThreadPool& pool, const TensorView& part, ggml_tensor& target,
                 int first_row) {
  constexpr std::size_t kStagedBytes = std::size_t{16} << 20;
  const std::size_t row_bytes = target.nb[1];
  const int most_rows = static_cast<int>(std::clamp<std::size_t>(kStagedBytes / row_bytes, 1, part.rows));
  std::vector<std::byte> staged(most_rows * row_bytes);
  for (int first = 0; first < part.rows; first += most_rows) {
    const int rows = std::min(most_rows, part.rows - first);
    pool.run(rows, [&](int row) {
      std::byte* out = &staged[row * row_bytes];
      if (part.type == DataType::f16 || is_quantized(part.type)) {
        std::memcpy(out, part.row(first + row), row_bytes);
      } else {
        write_halves(part, first + row, out);
      }
    });
    backend.guarded([&] {
      ggml_backend_tensor_set(&target, staged.data(), (first_row + first) * row_bytes, rows * row_bytes);
    });
  }
  part.release_pages();
}

Tensor matmul(GraphRecorder& recorder, const Tensor& x, const MatrixParts::TypedPart& part) {
  recorder.count_work(static_cast<double>(x.rows) * x.columns * part.outputs);
  const Tensor y = recorder.record({x.rows, part.padded.rows}, {part.padded, x}, [](const OpInputs& op) {
    return summed_in_f32(ggml_mul_mat(op.context, op.in[0], dense(op, op.in[1])));
  });
  return columns(recorder, y, 0, part.outputs);
}

Tensor matmul(GraphRecorder& recorder, const Tensor& x, const Matrix& matrix) {
  std::vector<Tensor> parts;
  for (const auto& part : static_cast<const MatrixParts&>(*matrix.data).all)
    parts.push_back(matmul(recorder, x, part));
  return join(recorder, parts, Axis::columns);
}

/// `scales` has a value for each row.
Tensor scale_rows(GraphRecorder& recorder, const Tensor& x, const Tensor& scales) {
  return recorder.record({x.rows, x.columns}, {x, scales}, [](const OpInputs& op) {
    return ggml_mul(op.context, dense(op, op.in[0]), op.in[1]);
  });
}

Tensor scale_for_adapter(GraphRecorder& recorder, const Tensor& x, std::span<const float> scales) {
  if (scales.size() == 1) return scale(recorder, x, scales.front());
  return scale_rows(recorder, x, recorder.constant(GGML_TYPE_F32, x.rows, 1, scales.data()));
}

/// What a delta adds to `y`, which is the layer's result so far for the input `x`.
Tensor change_of(GraphRecorder& recorder, const MatrixDelta& delta, const Tensor& x, const Tensor& y,
                 std::span<const float> scales) {
  if (delta.down) {
    const Tensor product = scale_for_adapter(recorder, matmul(recorder, x, delta.down), scales);
    return delta.up ? matmul(recorder, product, delta.up) : product;
  }
  const Tensor values = scale_for_adapter(
      recorder, gather_rows(recorder, {&delta.values, 1}, std::vector<RowRef>(y.rows)), scales);
  return delta.kind == DeltaKind::gain ? activate(recorder, Activation::none, values, y) : values;
}

/// Without any bias, so it is linear in `x`.
Tensor adapted_matmul(GraphRecorder& recorder, const Tensor& x, const Linear& layer, LoraScales scales) {
  Tensor y = matmul(recorder, x, layer.weight);
  for (const MatrixDelta& delta : layer.weight.deltas) {
    if (scales.is_on(delta.adapter) && delta.kind != DeltaKind::bias)
      y = add(recorder, y, change_of(recorder, delta, x, y, scales.of(delta.adapter)));
  }
  return y;
}

/// Sums are float32, but GPUs round a matmul's input to F16 whatever precision is asked for, and a hidden
/// layer can pass 65504. So each row goes in divided by its mean magnitude, which no value passes by more
/// than the row's length.
Tensor wide_matmul(GraphRecorder& recorder, const Tensor& x, const Linear& layer, LoraScales scales) {
  const Tensor magnitudes = recorder.record({x.rows, 1}, {x}, [](const OpInputs& op) {
    constexpr float kLongestRow = 32768;
    constexpr float kLeast = 1e-20F;
    ggml_tensor* sums = ggml_sum_rows(op.context, ggml_abs(op.context, op.in[0]));
    return ggml_scale_bias(op.context, sums, 1 / std::min(kLongestRow, static_cast<float>(op.in[0]->ne[0])),
                           kLeast);
  });
  const Tensor narrow = recorder.record({x.rows, x.columns}, {x, magnitudes}, [](const OpInputs& op) {
    return ggml_div(op.context, op.in[0], op.in[1]);
  });
  return scale_rows(recorder, adapted_matmul(recorder, narrow, layer, scales), magnitudes);
}

/// The MLP's last matmul, without the bias.
Tensor down_matmul(GraphRecorder& recorder, const Tensor& hidden, const Mlp& layers,
                   const LinearOptions& options) {
  const Linear& down = layers.down;
  if (!layers.exceeds_f16) return adapted_matmul(recorder, hidden, down, options.lora_scales);
  if (!options.is_rms_normalised_next || down.bias || down.output_bounds)
    return wide_matmul(recorder, hidden, down, options.lora_scales);
  // The next norm undoes any factor, so none need be put back. With this epsilon a small row keeps its size,
  // and the next norm's epsilon its effect.
  return adapted_matmul(recorder, norm(recorder, hidden, {.epsilon = 1}), down, options.lora_scales);
}

/// All that follows a layer's matmul.
Tensor epilogue(GraphRecorder& recorder, Tensor y, const Linear& layer, const LinearOptions& options) {
  for (const MatrixDelta& delta : layer.weight.deltas) {
    if (options.lora_scales.is_on(delta.adapter) && delta.kind == DeltaKind::bias)
      y = add(recorder, y, change_of(recorder, delta, {}, y, options.lora_scales.of(delta.adapter)));
  }
  return add(recorder, clamp(recorder, add(recorder, y, layer.bias), layer.output_bounds), options.residual);
}

}  // namespace

Matrix pack_matrix(Backend& backend, Heap& heap, ThreadPool& pool, std::span<const TensorView> parts) {
  auto runs = std::make_shared<MatrixParts>();
  Matrix matrix{runs, 0, parts.front().columns};
  while (!parts.empty()) {
    const ggml_type type = device_type(parts.front());
    const auto end =
        std::ranges::find_if(parts, [&](const TensorView& part) { return device_type(part) != type; });
    const std::span<const TensorView> run(parts.begin(), end);
    int rows = 0;
    for (const TensorView& part : run) {
      if (part.columns != matrix.inputs)
        fail("pack: expected parts of {} columns, got {}", matrix.inputs, part.columns);
      rows += part.rows;
    }
    const Stored stored = heap.take(type, std::max(rows, kFewestOutputs), matrix.inputs);
    if (rows < kFewestOutputs) clear(backend, *stored);
    for (int row = 0; const TensorView& part : run) {
      upload_part(backend, pool, part, *stored, row);
      row += part.rows;
    }
    runs->all.push_back({GraphRecorder::wrap(stored), rows});
    matrix.outputs += rows;
    matrix.bytes += static_cast<double>(ggml_nbytes(stored.get()));
    parts = parts.subspan(run.size());
  }
  return matrix;
}

Tensor single_tensor(const Matrix& matrix) {
  const auto& parts = static_cast<const MatrixParts&>(*matrix.data).all;
  return parts.size() == 1 ? parts.front().padded : Tensor{};
}

Tensor linear(GraphRecorder& recorder, const Tensor& x, const Linear& layer, const LinearOptions& options) {
  const Tensor y =
      adapted_matmul(recorder, clamp(recorder, x, layer.input_bounds), layer, options.lora_scales);
  return epilogue(recorder, y, layer, options);
}

std::vector<Tensor> linear_by_type(GraphRecorder& recorder, const Tensor& x, const Linear& layer,
                                   LoraScales lora_scales) {
  const auto is_on = [&](const MatrixDelta& delta) { return lora_scales.is_on(delta.adapter); };
  if (std::ranges::any_of(layer.weight.deltas, is_on)) return {linear(recorder, x, layer, {{}, lora_scales})};
  const Tensor input = clamp(recorder, x, layer.input_bounds);
  std::vector<Tensor> results;
  for (int first = 0; const auto& part : static_cast<const MatrixParts&>(*layer.weight.data).all) {
    // The bias's view comes first, so that the matmul and the addition can be fused.
    const Linear share{.bias = layer.bias ? columns(recorder, layer.bias, first, part.outputs) : Tensor{},
                       .output_bounds = layer.output_bounds};
    results.push_back(epilogue(recorder, matmul(recorder, input, part), share, {}));
    first += part.outputs;
  }
  return results;
}

Tensor mlp(GraphRecorder& recorder, const Tensor& x, const Mlp& layers, const LinearOptions& options) {
  const LinearOptions inner{{}, options.lora_scales};
  // CUDA fuses both matmuls and the activation only if the gate's comes first.
  const Tensor gate = layers.gate.weight ? linear(recorder, x, layers.gate, inner) : Tensor{};
  const Tensor up = linear(recorder, x, layers.up, inner);
  const Tensor hidden =
      gate ? activate(recorder, layers.activation, gate, up) : activate(recorder, layers.activation, up);
  const Tensor y = down_matmul(recorder, clamp(recorder, hidden, layers.down.input_bounds), layers, options);
  return epilogue(recorder, y, layers.down, options);
}

}  // namespace fovea::ggml
