#include "base/tensor_view.h"

#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/mapped_file.h"

namespace fovea {
namespace {

float from_f16(std::uint32_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t rest = (bits & 0x7FFFU) << 13;
  if ((bits & 0x7C00U) == 0x7C00U) return std::bit_cast<float>(sign | 0x7F800000U | rest);
  // The product corrects the exponent's bias and normalises subnormal values.
  return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(std::bit_cast<float>(rest) * 0x1p112F));
}

}  // namespace

TensorView TensorView::of_floats(const float* values, int row_count, int column_count) {
  return {.data = reinterpret_cast<const std::byte*>(values),
          .rows = row_count,
          .columns = column_count,
          .row_bytes = sizeof(float) * column_count};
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
  const std::byte* in = row(index);
  if (type == DataType::f32) {
    std::memcpy(out, in, sizeof(float) * columns);
    return;
  }
  for (int i = 0; i < columns; ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, in + sizeof(bits) * i, sizeof(bits));
    out[i] = type == DataType::f16 ? from_f16(bits) : std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
}

std::vector<float> TensorView::to_floats() const {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  for (int i = 0; i < rows; ++i) read_row(i, values.data() + static_cast<std::size_t>(i) * columns);
  return values;
}

void TensorView::release_pages() const {
  if (file && rows > 0) file->release({data, row(rows - 1) + element_bytes(type) * columns});
}

}  // namespace fovea
