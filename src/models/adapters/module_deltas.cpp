#include "models/adapters/module_deltas.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "models/gguf/tensor_changes.h"
#include "quant/blocks.h"

namespace fovea {
namespace {

[[noreturn]] void refuse_values(const std::string& name) {
  fail("tensor {} has a value that is not finite, or is far too large", printable(name));
}

/// A tensor as a matrix of floats in memory, times `factor`. A vector is one column.
TensorView finite_copy(const Weights& tensors, const std::string& name, double factor = 1) {
  const Shape shape = tensors.shape(name);
  if (shape.empty() || std::ranges::min(shape) < 1) fail("tensor {} is not a matrix", printable(name));
  const TensorView stored = tensors.get(name, shape);
  std::vector<float> values = stored.to_floats();
  stored.release_pages();
  for (float& value : values) {
    value *= static_cast<float>(factor);
    if (!std::isfinite(value)) refuse_values(name);
  }
  return TensorView::copy_of(values, static_cast<int>(shape.front()));
}

bool is_all_zero(const TensorView& matrix) {
  return std::ranges::all_of(matrix.to_floats(), [](float value) { return value == 0; });
}

TensorView transposed_copy(const TensorView& matrix) {
  const std::vector<float> values = matrix.to_floats();
  std::vector<float> result;
  result.reserve(values.size());
  for (int column = 0; column < matrix.columns; ++column) {
    for (std::size_t at = column; at < values.size(); at += matrix.columns) result.push_back(values[at]);
  }
  return TensorView::copy_of(result, matrix.columns);
}

/// A convolution's kernel counts as a matrix, and so does a vector, since GGUF files drop a dimension of 1.
void require_shape(const std::string& name, std::int64_t rows, std::int64_t columns, const Shape& shape) {
  std::int64_t wanted = 1;
  for (std::size_t axis = shape.size() > 1 ? 1 : 0; axis < shape.size(); ++axis) wanted *= shape[axis];
  if (rows == (shape.size() > 1 ? shape.front() : 1) && columns == wanted) return;
  fail("it is for another model: tensor {} needs a weight of {} x {}, and the model's is {}", printable(name),
       rows, columns, fmt::join(shape, " x "));
}

/// A tensor that the adapter holds whole, in the form of the model's own.
TensorView saved_tensor(const Weights& tensors, const std::string& name, const Weights& base,
                        const AdapterTarget& target) {
  const TensorView stored = tensors.get(name, tensors.shape(name));
  require_shape(name, stored.rows, stored.columns, base.shape(target.name));
  return target.rewrite != nullptr ? target.rewrite->apply(stored) : stored;
}

/// `saved` less the model's own tensor, in F16, since it may be as large as an LM head. Nothing if they are
/// equal.
std::optional<TensorView> difference_of(const std::string& name, const TensorView& saved, const Weights& base,
                                        const AdapterTarget& target) {
  const TensorView own = base.get(target.name, base.shape(target.name));
  const std::size_t row_bytes = stored_bytes(DataType::f16, saved.columns);
  std::vector<float> after(saved.columns);
  std::vector<float> before(saved.columns);
  std::vector<std::uint16_t> halves(saved.columns);
  std::vector<std::byte> bytes;
  for (int row = 0; row < saved.rows; ++row) {
    saved.read_row(row, after.data());
    own.read_row(row, before.data());
    if (after == before) continue;
    std::ranges::transform(after, before, halves.begin(), [](float a, float b) { return to_f16(a - b); });
    if (!std::ranges::all_of(halves, [](std::uint16_t half) { return std::isfinite(from_f16(half)); }))
      refuse_values(name);
    bytes.resize(row_bytes * saved.rows);
    std::memcpy(&bytes[row_bytes * row], halves.data(), row_bytes);
  }
  saved.release_pages();
  own.release_pages();
  if (bytes.empty()) return std::nullopt;
  return TensorView::owning(std::move(bytes), DataType::f16, saved.rows, saved.columns);
}

/// The LoRA, and then any magnitudes of DoRA's in the place of its gain.
std::vector<WeightDelta> read_lora(const StoredAdapter& adapter, const StoredModule& module,
                                   const Weights& base, const AdapterTarget& target) {
  const Weights& tensors = *adapter.tensors;
  WeightDelta lora{.up = finite_copy(tensors, module.up, module.factor),
                   .down = finite_copy(tensors, module.down)};
  if (module.is_embedding) {
    // llama.cpp's converter has transposed the first matrix already.
    TensorView by_token = adapter.architecture ? lora.down : transposed_copy(lora.down);
    lora.down = transposed_copy(lora.up);
    lora.up = std::move(by_token);
  }
  if (lora.up.columns != lora.down.rows)
    fail("tensors {} and {} differ in rank", printable(module.down), printable(module.up));
  require_shape(module.up, lora.up.rows, lora.down.columns, base.shape(target.name));
  if (target.paired_head_size > 0) {
    const TensorView in_halves =
        gguf::from_stored(gguf::Change::pair_rows, {lora.up}, target.paired_head_size);
    lora.up = TensorView::copy_of(in_halves.to_floats(), lora.up.rows);
  }

  if (module.magnitudes.empty()) return {lora};
  if (module.is_embedding)
    fail("tensor {} is DoRA for embeddings, which is not supported", printable(module.magnitudes));
  const std::vector<float> magnitudes = finite_copy(tensors, module.magnitudes).to_floats();
  if (std::ssize(magnitudes) != lora.up.rows)
    fail("tensor {} must have {} values", printable(module.magnitudes), lora.up.rows);
  return {lora, {.kind = DeltaKind::gain, .up = TensorView::copy_of(magnitudes, lora.up.rows)}};
}

/// DoRA gives each row of weight + up * down its own magnitude. That makes a gain of `magnitudes`.
void apply_magnitudes(const std::string& name, const TensorView& weight, WeightDelta& lora,
                      WeightDelta& magnitudes, ThreadPool& pool) {
  const std::vector<float> down = lora.down.to_floats();
  std::vector<float> up = lora.up.to_floats();
  std::vector<float> gains = magnitudes.up.to_floats();
  const std::size_t rank = lora.down.rows;
  pool.run(weight.rows, [&](int row) {
    std::vector<float> merged(weight.columns);
    weight.read_row(row, merged.data());
    const std::span shares(&up[row * rank], rank);
    for (const float* values = down.data(); const float share : shares) {
      for (float& value : merged) value += share * *values++;
    }
    double squares = 0;
    for (const double value : merged) squares += value * value;
    const auto gain = static_cast<float>(gains[row] / std::sqrt(squares));
    if (!std::isfinite(gain)) refuse_values(name);
    for (float& share : shares) share *= gain;
    gains[row] = gain - 1;
  });
  weight.release_pages();
  lora.up = TensorView::copy_of(up, weight.rows);
  magnitudes.up = TensorView::copy_of(gains, weight.rows);
}

/// The deltas of a tensor as a folder stores it, for that tensor as it is rewritten.
std::vector<WeightDelta> rewritten_deltas(const std::vector<WeightDelta>& deltas,
                                          const AdapterTarget& target) {
  const WeightDelta& lora = deltas.front();
  TensorView weight = TensorView::placeholder(DataType::f32, lora.up.rows, lora.down.columns);
  weight.deltas = deltas;
  lora.module->name = target.name;
  std::vector<WeightDelta> result = target.rewrite->apply(weight).deltas;
  if (result.size() != deltas.size()) lora.module->refuse();
  return result;
}

}  // namespace

std::vector<WeightDelta> module_deltas(const StoredAdapter& adapter, const StoredModule& module,
                                       const Weights& base, const AdapterTarget& target, ThreadPool& pool) {
  std::optional<TensorView> saved;
  if (!module.weight.empty()) saved = saved_tensor(*adapter.tensors, module.weight, base, target);
  std::vector<WeightDelta> deltas;
  if (!module.down.empty()) {
    deltas = read_lora(adapter, module, base, target);
    if (target.rewrite != nullptr) deltas = rewritten_deltas(deltas, target);
    if (!module.magnitudes.empty()) {
      apply_magnitudes(module.magnitudes, saved ? *saved : base.get(target.name, base.shape(target.name)),
                       deltas.front(), deltas.back(), pool);
    }
    if (is_all_zero(deltas.front().up) || is_all_zero(deltas.front().down)) deltas.erase(deltas.begin());
  }
  if (!saved) return deltas;
  if (const std::optional<TensorView> change = difference_of(module.weight, *saved, base, target))
    deltas.push_back({.kind = DeltaKind::full_rank, .up = *change});
  return deltas;
}

std::optional<WeightDelta> bias_delta(const StoredAdapter& adapter, const StoredModule& module,
                                      const Weights& base, const AdapterTarget& target) {
  const std::optional<TensorView> change =
      difference_of(module.bias, saved_tensor(*adapter.tensors, module.bias, base, target), base, target);
  if (!change) return std::nullopt;
  return WeightDelta{.kind = DeltaKind::bias,
                     .up = TensorView::copy_of(change->to_floats(), change->columns)};
}

bool is_untrained(const StoredAdapter& adapter, const StoredModule& module) {
  if (module.down.empty() || !module.weight.empty() || !module.bias.empty()) return false;
  return is_all_zero(finite_copy(*adapter.tensors, module.up)) ||
         is_all_zero(finite_copy(*adapter.tensors, module.down));
}

}  // namespace fovea
