#include "models/common/patch_merge.h"

namespace fovea {

Tensor merge_patches(Device& device, const Tensor& x, int side, int factor) {
  std::vector<RowRef> order;
  for (int top = 0; top < x.rows / side; top += factor) {
    for (int left = 0; left < side; left += factor) {
      for (int i = 0; i < factor * factor; ++i)
        order.push_back({0, (top + i / factor) * side + left + i % factor});
    }
  }
  return device.reshape(select_rows(device, x, order), x.columns * factor * factor);
}

std::vector<Tensor> split_rows(Device& device, const Tensor& x, std::span<const int> lengths) {
  const Tensor whole = device.commit(x);
  std::vector<Tensor> parts;
  for (int row = 0; const int length : lengths) {
    std::vector<RowRef> rows(length);
    for (RowRef& ref : rows) ref.row = row++;
    parts.push_back(device.commit(select_rows(device, whole, rows)));
  }
  return parts;
}

std::vector<Tensor> split_rows(Device& device, const Tensor& x, int count) {
  return split_rows(device, x, std::vector<int>(count, x.rows / count));
}

}  // namespace fovea
