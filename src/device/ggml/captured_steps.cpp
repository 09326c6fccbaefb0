#include "device/ggml/captured_steps.h"

#include <algorithm>

namespace fovea::ggml {
namespace {

constexpr std::size_t kMostSteps = 64;

bool is_stale(const CapturedStep& step) {
  return step.graph.expired() ||
         std::ranges::any_of(step.operands, [](const auto& operand) { return operand.expired(); });
}

bool has_same_address(const Stored& stored, const ggml_tensor& tensor) {
  return stored->buffer == tensor.buffer && stored->data == tensor.data;
}

}  // namespace

void CapturedSteps::add(CapturedStep step) {
  latest_first_.remove_if(is_stale);
  if (latest_first_.size() == kMostSteps) latest_first_.pop_back();
  latest_first_.push_front(std::move(step));
}

std::vector<Stored> CapturedSteps::replay(const std::vector<std::uint64_t>& signature, Heap& heap,
                                          GraphCache& graphs) {
  for (auto step = latest_first_.begin(); step != latest_first_.end(); ++step) {
    if (step->signature != signature || is_stale(*step)) continue;
    std::vector<Stored> outputs;
    for (const ggml_tensor& output : step->outputs)
      outputs.push_back(heap.take(output.type, output.ne[1], output.ne[0]));
    if (!std::ranges::equal(outputs, step->outputs, has_same_address)) continue;
    latest_first_.splice(latest_first_.begin(), latest_first_, step);
    graphs.start(step->graph.lock());
    return outputs;
  }
  return {};
}

}  // namespace fovea::ggml
