#include "device/ggml/graphs.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace fovea::ggml {
namespace {

// With its experts on the CPU, a pass has a graph for each layer.
constexpr std::size_t kMostGraphs = 256;

/// The graph outlives `stored`, and serves whatever next lies at its address.
ggml_tensor* leaf(ggml_context* context, const Stored& stored) {
  ggml_tensor* copy = ggml_dup_tensor(context, stored.get());
  copy->buffer = stored->buffer;
  copy->data = stored->data;
  copy->extra = stored->extra;
  return copy;
}

std::size_t most_tensors(std::span<const RecordedOp> ops) {
  std::size_t count = 0;
  for (const RecordedOp& op : ops) count += kMostTensorsInAnOp + 5 * op.operands.size() + 2;
  return count;
}

/// Nodes run in the ops' order, which is all that puts a cache's reads after its writes.
ggml_cgraph* build_graph(ggml_context* context, std::span<const RecordedOp> ops) {
  ggml_cgraph* graph = ggml_new_graph_custom(context, most_tensors(ops), false);
  std::vector<ggml_tensor*> results;
  for (const RecordedOp& op : ops) {
    std::vector<ggml_tensor*> in;
    for (const auto& [stored, earlier] : op.operands) {
      in.push_back(stored ? leaf(context, stored) : earlier >= 0 ? results[earlier] : nullptr);
    }
    ggml_tensor* result = results.emplace_back(op.builder.build({context, in}));
    ggml_build_forward_expand(graph,
                              op.output ? ggml_cpy(context, result, leaf(context, op.output)) : result);
  }
  return graph;
}

}  // namespace

std::vector<std::uint64_t> signature_of(std::span<const RecordedOp> ops) {
  std::vector<std::uint64_t> words;
  const auto add = [&](auto... values) { (words.push_back(std::bit_cast<std::uint64_t>(values)), ...); };
  const auto add_stored = [&](const Stored& tensor) {
    if (!tensor) return add(std::uint64_t{0});
    add(tensor->buffer, tensor->data, std::int64_t{tensor->type}, tensor->ne[0], tensor->ne[1]);
  };
  for (const RecordedOp& op : ops) {
    words.insert(words.end(), op.builder.key.begin(), op.builder.key.end());
    add(op.operands.size());
    for (const Operand& operand : op.operands) {
      add(std::int64_t{operand.op});
      add_stored(operand.stored);
    }
    add_stored(op.output);
  }
  return words;
}

GraphCache::GraphCache(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

std::shared_ptr<Graph> GraphCache::prepare(std::span<const RecordedOp> ops) {
  std::vector<std::uint64_t> signature = signature_of(ops);
  if (const auto known = std::ranges::find(latest_first_, signature, &Graph::signature);
      known != latest_first_.end()) {
    return *known;
  }
  return backend_->guarded([&] {
    ggml_context_ptr context = make_context(most_tensors(ops), true);
    ggml_cgraph* nodes = build_graph(context.get(), ops);
    for (int i = 0; i < ggml_graph_n_nodes(nodes); ++i) backend_->require(*ggml_graph_node(nodes, i));
    allocate(nodes);
    if (latest_first_.size() == kMostGraphs) latest_first_.pop_back();
    return latest_first_.emplace_front(
        std::make_shared<Graph>(Graph{std::move(signature), std::move(context), nodes}));
  });
}

void GraphCache::allocate(ggml_cgraph* nodes) {
  if (!scratch_) scratch_.reset(ggml_gallocr_new(backend_->buffer_type()));
  // Without a new plan, the allocator would use the last one for any graph of as many nodes.
  const bool fits =
      ggml_gallocr_reserve(scratch_.get(), nodes) && ggml_gallocr_alloc_graph(scratch_.get(), nodes);
  const std::size_t bytes = fits ? ggml_gallocr_get_buffer_size(scratch_.get(), 0) : 0;
  // The older graphs point into a buffer that has been replaced.
  if (std::exchange(scratch_bytes_, bytes) != bytes) latest_first_.clear();
  if (fits) return;
  scratch_.reset();
  backend_->fail_out_of_memory();
}

void GraphCache::start(const std::shared_ptr<Graph>& graph) {
  latest_first_.splice(latest_first_.begin(), latest_first_, std::ranges::find(latest_first_, graph));
  backend_->start(*graph->nodes);
}

}  // namespace fovea::ggml
