#include "quant/tensor_view.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "quant/blocks.h"

namespace fovea {

TensorView TensorView::of_floats(const float* values, int row_count, int column_count) {
  return {.data = reinterpret_cast<const std::byte*>(values),
          .rows = row_count,
          .columns = column_count,
          .row_bytes = sizeof(float) * column_count};
}

TensorView TensorView::owning(std::vector<std::byte> values, DataType value_type, int row_count,
                              int column_count) {
  auto kept = std::make_shared<const std::vector<std::byte>>(std::move(values));
  return {kept->data(), value_type, row_count, column_count, stored_bytes(value_type, column_count),
          nullptr,      kept};
}

TensorView TensorView::placeholder(DataType value_type, int row_count, int column_count) {
  // One row serves for all rows. In every type, these bytes are small positive numbers.
  TensorView view = owning(std::vector(stored_bytes(value_type, column_count), std::byte{0x3C}), value_type,
                           row_count, column_count);
  view.row_bytes = 0;
  return view;
}

TensorView TensorView::slice_rows(int first, int count, int step) const {
  if (first < 0 || count < 1 || step < 1 || first + std::int64_t{count - 1} * step >= rows) {
    fail("cannot take {} rows from row {}, {} apart, of a tensor with {} rows", count, first, step, rows);
  }
  TensorView slice = *this;
  slice.data = row(first);
  slice.rows = count;
  slice.row_bytes = row_bytes * step;
  return slice;
}

void TensorView::read_row(int index, float* out) const {
  if (reader) return reader(index, out);
  decode_values(type, row(index), columns, out);
}

std::vector<float> TensorView::to_floats() const {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  for (int i = 0; i < rows; ++i) read_row(i, values.data() + static_cast<std::size_t>(i) * columns);
  return values;
}

void TensorView::release_pages() const {
  if (file && rows > 0) file->release({data, row(rows - 1) + stored_bytes(type, columns)});
}

}  // namespace fovea
