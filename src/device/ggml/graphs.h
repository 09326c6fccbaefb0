#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "device/ggml/op.h"

namespace fovea::ggml {

/// Turns ops into ggml graphs, and keeps the latest to run them again. All share one scratch buffer.
class GraphCache {
 public:
  explicit GraphCache(std::shared_ptr<Backend> backend);

  /// Checks that the device can compute the ops, and makes room for them.
  ggml_cgraph* prepare(std::span<const RecordedOp> ops);
  void run(std::span<const RecordedOp> ops);

  std::size_t scratch_bytes() const { return scratch_bytes_; }

 private:
  struct Graph {
    std::vector<std::uint64_t> signature;
    ggml_context_ptr context;
    ggml_cgraph* nodes;
  };

  void allocate(ggml_cgraph* nodes);

  std::shared_ptr<Backend> backend_;
  ggml_gallocr_ptr scratch_;
  std::size_t scratch_bytes_ = 0;
  std::list<Graph> latest_first_;
};

}  // namespace fovea::ggml
