#include "quant/fp8_matrix.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/mapped_file.h"
#include "base/numbers.h"

namespace fovea {
namespace {

/// A sign, four bits of exponent with a bias of 7, and three of mantissa. There is no infinity.
constexpr std::array<float, 256> kE4m3Values = [] {
  std::array<float, 256> values{};
  for (int code = 0; code < 128; ++code) {
    const int exponent = code >> 3;
    const int in_smallest_steps = exponent == 0 ? code : (8 + (code & 7)) << (exponent - 1);
    values[code] = static_cast<float>(in_smallest_steps) / 512;
    values[128 + code] = -values[code];
  }
  values[127] = values[255] = std::numeric_limits<float>::quiet_NaN();
  return values;
}();

}  // namespace

struct Fp8Matrix::Stored {
  ~Stored() {
    if (file) file->release(codes);
  }

  std::span<const std::byte> codes;
  int columns = 0;
  std::vector<float> scales;
  std::shared_ptr<const MappedFile> file;
};

Fp8Matrix::Fp8Matrix(const std::byte* codes, Sides size, std::vector<float> scales, Sides block,
                     std::shared_ptr<const MappedFile> file) {
  const auto stored = std::make_shared<Stored>();
  stored->codes = {codes, static_cast<std::size_t>(size.rows) * size.columns};
  stored->columns = size.columns;
  stored->scales = std::move(scales);
  stored->file = std::move(file);
  stored_ = stored;

  const auto axis = [](std::uint32_t count, std::uint32_t per_scale, Offsets steps) {
    std::vector<Offsets> offsets(count);
    for (std::uint32_t i = 0; i < count; ++i) offsets[i] = {i * steps.code, i / per_scale * steps.scale};
    return std::make_shared<const std::vector<Offsets>>(std::move(offsets));
  };
  const auto columns_in_row = static_cast<std::uint32_t>(size.columns);
  rows_ =
      axis(size.rows, block.rows, {columns_in_row, divide_up<std::uint32_t>(columns_in_row, block.columns)});
  columns_ = axis(columns_in_row, block.columns, {1, 1});
}

const std::shared_ptr<const MappedFile>& Fp8Matrix::file() const {
  return stored_->file;
}

void Fp8Matrix::read(int row, int first_column, int count, float* out) const {
  const Offsets start = (*rows_)[row];
  const std::byte* codes = stored_->codes.data() + start.code;
  const float* scales = stored_->scales.data() + start.scale;
  for (const Offsets column : std::span(*columns_).subspan(first_column, count))
    *out++ = kE4m3Values[std::to_integer<std::size_t>(codes[column.code])] * scales[column.scale];
}

Fp8Matrix::Axis Fp8Matrix::picked(const Axis& axis, std::span<const int> sources) {
  std::vector<Offsets> offsets;
  offsets.reserve(sources.size());
  for (const int source : sources) offsets.push_back(axis->at(source));
  return std::make_shared<const std::vector<Offsets>>(std::move(offsets));
}

Fp8Matrix Fp8Matrix::with_rows(std::span<const int> sources) const {
  Fp8Matrix result = *this;
  result.rows_ = picked(rows_, sources);
  return result;
}

Fp8Matrix Fp8Matrix::with_columns(std::span<const int> sources) const {
  Fp8Matrix result = *this;
  result.columns_ = picked(columns_, sources);
  return result;
}

Fp8Matrix Fp8Matrix::slice_rows(int first, int count, int step) const {
  std::vector<int> sources(count);
  for (int i = 0; i < count; ++i) sources[i] = first + i * step;
  return with_rows(sources);
}

Fp8Matrix Fp8Matrix::transposed() const {
  Fp8Matrix result = *this;
  std::swap(result.rows_, result.columns_);
  result.is_transposed_ = !is_transposed_;
  return result;
}

void Fp8Matrix::release_pages() const {
  // Each row of a transposed matrix touches all its pages, which the other rows still need.
  if (!file() || is_transposed_ || rows_->empty()) return;
  const auto [first, last] = std::ranges::minmax(*rows_, {}, &Offsets::code);
  file()->release(stored_->codes.subspan(first.code, std::size_t{last.code - first.code} + stored_->columns));
}

}  // namespace fovea
