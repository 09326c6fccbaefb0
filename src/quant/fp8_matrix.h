#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace fovea {

class MappedFile;

/// A matrix of FP8 (E4M3) codes with a scale for each block, which is dequantised as it is read. Any number
/// of threads may read at once. Rearranging it copies no codes.
class Fp8Matrix {
 public:
  struct Sides {
    int rows = 0;
    int columns = 0;
  };

  /// `codes` go row after row, and are fewer than 2^32. So do `scales`, whose last blocks may be partial.
  /// `file` is where the codes lie, if they do; its pages are released with the last copy of the matrix.
  Fp8Matrix(const std::byte* codes, Sides size, std::vector<float> scales, Sides block,
            std::shared_ptr<const MappedFile> file);

  int rows() const { return static_cast<int>(rows_->size()); }
  int columns() const { return static_cast<int>(columns_->size()); }
  const std::shared_ptr<const MappedFile>& file() const;

  void read(int row, int first_column, int count, float* out) const;

  /// Row or column i of the result is sources[i] of this one.
  Fp8Matrix with_rows(std::span<const int> sources) const;
  Fp8Matrix with_columns(std::span<const int> sources) const;
  /// Rows first, first + step, ...
  Fp8Matrix slice_rows(int first, int count, int step = 1) const;
  Fp8Matrix transposed() const;

  void release_pages() const;

 private:
  struct Stored;

  /// A value's code and its scale lie at the sums of its row's offsets and its column's.
  struct Offsets {
    std::uint32_t code = 0;
    std::uint32_t scale = 0;
  };
  using Axis = std::shared_ptr<const std::vector<Offsets>>;

  static Axis picked(const Axis& axis, std::span<const int> sources);

  std::shared_ptr<const Stored> stored_;
  Axis rows_;
  Axis columns_;
  bool is_transposed_ = false;
};

}  // namespace fovea
