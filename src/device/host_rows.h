#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "fovea/types/rows.h"

namespace fovea {

/// Float rows that the host can read where they lie. Copies and slices share them.
struct HostRows {
  int width = 0;
  std::span<const float> values;
  std::shared_ptr<const void> owner;  ///< keeps `values` alive

  int count() const { return width > 0 ? static_cast<int>(values.size() / width) : 0; }
  std::span<const float> row(int index) const { return rows(index, 1); }
  HostRows slice(int first, int length) const { return {width, rows(first, length), owner}; }
  Rows copy() const { return {width, {values.begin(), values.end()}}; }

 private:
  std::span<const float> rows(std::size_t first, std::size_t length) const {
    return values.subspan(first * width, length * width);
  }
};

/// Rows that a device may still be computing. A call waits for them, and needs no lock on the device.
using PendingRows = std::function<HostRows()>;

}  // namespace fovea
