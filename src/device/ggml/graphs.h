#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "device/ggml/op.h"

namespace fovea::ggml {

/// Everything that a graph is built from. Values are not part of it, but their addresses are.
std::vector<std::uint64_t> signature_of(std::span<const RecordedOp> ops);

struct Graph {
  std::vector<std::uint64_t> signature;
  ggml_context_ptr context;
  ggml_cgraph* nodes;
};

/// Turns ops into ggml graphs, and keeps the latest to run them again. All share one scratch buffer.
class GraphCache {
 public:
  explicit GraphCache(std::shared_ptr<Backend> backend);

  /// Checks that the device can compute the ops, and makes room for them. A graph is valid only while the
  /// cache has it, so others keep weak pointers.
  std::shared_ptr<Graph> prepare(std::span<const RecordedOp> ops);
  /// Does not wait for the graph's end.
  void start(const std::shared_ptr<Graph>& graph);

  std::size_t scratch_bytes() const { return scratch_bytes_; }

 private:
  void allocate(ggml_cgraph* nodes);

  std::shared_ptr<Backend> backend_;
  ggml_gallocr_ptr scratch_;
  std::size_t scratch_bytes_ = 0;
  std::list<std::shared_ptr<Graph>> latest_first_;
};

}  // namespace fovea::ggml
