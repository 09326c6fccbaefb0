#pragma once

#include <span>
#include <vector>

namespace fovea {

/// How strongly each adapter acts on each row of a matmul. It refers to its caller's vectors.
class LoraScales {
 public:
  /// For each WeightDelta::adapter: a scale for each row, one for all rows, or none if it is off for all.
  using ByAdapter = std::vector<std::vector<float>>;

  LoraScales() = default;
  explicit LoraScales(const ByAdapter& scales) : scales_(scales) {}

  bool empty() const { return scales_.empty(); }
  bool is_on(int adapter) const { return adapter < std::ssize(scales_) && !scales_[adapter].empty(); }

  // These two are for an adapter that is on.
  std::span<const float> of(int adapter) const { return scales_[adapter]; }
  float at(int adapter, int row) const { return of(adapter)[of(adapter).size() == 1 ? 0 : first_row_ + row]; }

  /// The same, with at() counting from this row.
  LoraScales from_row(int row) const {
    LoraScales later = *this;
    later.first_row_ = row;
    return later;
  }

 private:
  std::span<const std::vector<float>> scales_;
  int first_row_ = 0;
};

/// While it lives, the matmuls that this thread asks for without scales of their own take these for all rows.
/// A vision encoder runs under one, and so needs to know nothing of adapters.
class LoraScope {
 public:
  /// `scales` are those of the adapters that were loaded beside the checkpoint.
  explicit LoraScope(std::vector<float> scales);
  ~LoraScope();
  LoraScope(const LoraScope&) = delete;
  LoraScope& operator=(const LoraScope&) = delete;

  // Both are empty outside any scope.
  static LoraScales current();
  static std::vector<float> given_scales();

 private:
  std::vector<float> given_;
  LoraScales::ByAdapter by_adapter_;
  const LoraScope* outer_;
};

}  // namespace fovea
