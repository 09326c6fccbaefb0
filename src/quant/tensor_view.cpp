#include "quant/tensor_view.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "quant/blocks.h"
#include "quant/fp8_matrix.h"

namespace fovea {

TensorView TensorView::of_floats(const float* values, int row_count, int column_count) {
  return {.data = reinterpret_cast<const std::byte*>(values),
          .rows = row_count,
          .columns = column_count,
          .row_bytes = sizeof(float) * column_count};
}

TensorView TensorView::of_fp8(Fp8Matrix matrix) {
  TensorView view = of_floats(nullptr, matrix.rows(), matrix.columns());
  view.file = matrix.file();
  view.fp8 = std::make_shared<const Fp8Matrix>(std::move(matrix));
  return view;
}

TensorView TensorView::owning(std::vector<std::byte> values, DataType value_type, int row_count,
                              int column_count) {
  auto kept = std::make_shared<const std::vector<std::byte>>(std::move(values));
  return {kept->data(), value_type, row_count, column_count, stored_bytes(value_type, column_count),
          nullptr,      kept};
}

TensorView TensorView::copy_of(std::span<const float> values, int row_count) {
  const std::span<const std::byte> stored = std::as_bytes(values);
  return owning({stored.begin(), stored.end()}, DataType::f32, row_count,
                static_cast<int>(values.size() / row_count));
}

TensorView TensorView::placeholder(DataType value_type, int row_count, int column_count) {
  // One row serves for all rows. In every type, these bytes are small positive numbers.
  TensorView view = owning(std::vector(stored_bytes(value_type, column_count), std::byte{0x3C}), value_type,
                           row_count, column_count);
  view.row_bytes = 0;
  return view;
}

TensorView TensorView::slice_rows(int first, int count, int step) const {
  if (!deltas.empty()) {
    TensorView adapted = without_deltas().slice_rows(first, count, step);
    adapted.deltas = deltas;
    for (WeightDelta& delta : adapted.deltas) delta.up = delta.up.slice_rows(first, count, step);
    return adapted;
  }
  if (first < 0 || count < 1 || step < 1 || first + std::int64_t{count - 1} * step >= rows) {
    fail("cannot take {} rows from row {}, {} apart, of a tensor with {} rows", count, first, step, rows);
  }
  if (fp8) return of_fp8(fp8->slice_rows(first, count, step));
  TensorView slice = *this;
  slice.data = row(first);
  slice.rows = count;
  slice.row_bytes = row_bytes * step;
  return slice;
}

TensorView TensorView::with_data() const {
  if (!fp8) return *this;
  std::vector<std::byte> values(row_bytes * rows);
  for (int i = 0; i < rows; ++i) read_row(i, reinterpret_cast<float*>(values.data() + row_bytes * i));
  release_pages();
  return owning(std::move(values), type, rows, columns);
}

void TensorView::read_row(int index, float* out) const {
  if (fp8) return fp8->read(index, 0, columns, out);
  if (reader) return reader(index, out);
  decode_values(type, row(index), columns, out);
}

std::vector<float> TensorView::to_floats() const {
  if (!deltas.empty()) deltas.front().module->refuse();
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  for (int i = 0; i < rows; ++i) read_row(i, values.data() + static_cast<std::size_t>(i) * columns);
  return values;
}

void TensorView::release_pages() const {
  if (fp8) return fp8->release_pages();
  if (file && rows > 0) file->release({data, row(rows - 1) + stored_bytes(type, columns)});
}

TensorView TensorView::without_deltas() const {
  TensorView plain = *this;
  plain.deltas.clear();
  return plain;
}

void AdapterModule::refuse() const {
  fail("{}{}module {} is not a plain linear layer, so it cannot be adapted; merge the adapter into the model",
       adapter, adapter.empty() ? "" : ": ", name);
}

}  // namespace fovea
