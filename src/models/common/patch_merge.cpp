#include "models/common/patch_merge.h"

namespace fovea {

namespace {

Tensor square_by_square(Device& device, const Tensor& x, int side, int factor) {
  std::vector<RowRef> order;
  for (int top = 0; top < x.rows / side; top += factor) {
    for (int left = 0; left < side; left += factor) {
      for (int i = 0; i < factor * factor; ++i)
        order.push_back({0, (top + i / factor) * side + left + i % factor});
    }
  }
  return select_rows(device, x, order);
}

}  // namespace

Tensor merge_patches(Device& device, const Tensor& x, int side, int factor) {
  return device.reshape(square_by_square(device, x, side, factor), x.columns * factor * factor);
}

Tensor pool_patches(Device& device, const Tensor& x, int side, int factor) {
  return device.average_rows(square_by_square(device, x, side, factor), factor * factor);
}

std::vector<Tensor> split_rows(Device& device, const Tensor& x, std::span<const int> lengths) {
  Tensor whole = device.materialize(x);
  if (lengths.size() == 1) return {std::move(whole)};
  std::vector<Tensor> parts;
  for (int row = 0; const int length : lengths) {
    std::vector<RowRef> rows(length);
    for (RowRef& ref : rows) ref.row = row++;
    parts.push_back(device.materialize(select_rows(device, whole, rows)));
  }
  return parts;
}

std::vector<Tensor> split_rows(Device& device, const Tensor& x, int count) {
  return split_rows(device, x, std::vector<int>(count, x.rows / count));
}

}  // namespace fovea
