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
  return device.reshape(device.gather_rows({&x, 1}, order), x.columns * factor * factor);
}

std::vector<Tensor> split_rows(Device& device, const Tensor& x, int count) {
  const Tensor whole = device.commit(x);
  std::vector<Tensor> parts;
  std::vector<RowRef> rows(x.rows / count);
  for (int row = 0; row < x.rows;) {
    for (RowRef& ref : rows) ref.row = row++;
    parts.push_back(device.commit(device.gather_rows({&whole, 1}, rows)));
  }
  return parts;
}

}  // namespace fovea
