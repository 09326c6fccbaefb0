#include "device/ggml/tape.h"

#include <utility>

namespace fovea::ggml {

/// It has neither a place nor a step if its graph failed.
struct Tape::Value : DeviceData {
  Operand operand;
  Shape shape;
};

Tape::Tape(const std::shared_ptr<Backend>& backend)
    : backend_(backend),
      heap_(std::make_shared<Heap>(backend, GGML_BACKEND_BUFFER_USAGE_ANY)),
      graphs_(backend) {}

Tensor Tape::wrap(Stored stored) {
  auto value = std::make_shared<Value>();
  value->shape = {static_cast<int>(stored->ne[1]), static_cast<int>(stored->ne[0])};
  value->operand.stored = std::move(stored);
  return {value, value->shape.rows, value->shape.columns};
}

void Tape::clear_now(const Tensor& x, int first_row, int rows) {
  clear_rows(*backend_, *operand_of(x).stored, first_row, rows);
}

Tensor Tape::upload(ggml_type type, int rows, int columns, const void* values) {
  Stored stored = heap_->take(type, rows, columns);
  backend_->guarded([&] { ggml_backend_tensor_set(stored.get(), values, 0, ggml_nbytes(stored.get())); });
  return wrap(std::move(stored));
}

Tensor Tape::once(std::vector<int> key, const std::function<Tensor()>& make) {
  Tensor& made = made_once_[std::move(key)];
  if (!made) made = make();
  return made;
}

Tensor Tape::indices(std::vector<int> values) {
  return once(values,
              [&] { return upload(GGML_TYPE_I32, 1, static_cast<int>(values.size()), values.data()); });
}

Operand Tape::operand_of(const Tensor& x) const {
  if (!x) return {};
  const Operand& operand = static_cast<const Value&>(*x.data).operand;
  if (!operand.stored && operand.step < 0) throw EngineFailure("a result was lost when the GPU failed");
  return operand;
}

Tensor Tape::record(Shape shape, std::span<const Tensor> operands, std::vector<double> settings,
                    Build build) {
  Step step{build, {}, std::move(settings)};
  for (const Tensor& x : operands) step.operands.push_back(operand_of(x));
  auto value = std::make_shared<Value>();
  value->operand.step = static_cast<int>(steps_.size());
  value->shape = shape;
  results_.resize(steps_.size());
  results_.push_back(value);
  steps_.push_back(std::move(step));
  return {std::move(value), shape.rows, shape.columns};
}

void Tape::compute() {
  std::vector<Step> steps = std::exchange(steps_, {});
  std::vector<std::pair<std::shared_ptr<Value>, Step*>> wanted;
  for (const std::weak_ptr<Value>& result : std::exchange(results_, {})) {
    if (const auto value = result.lock())
      wanted.emplace_back(value, &steps[std::exchange(value->operand.step, -1)]);
  }
  work_ = 0;
  if (steps.empty()) return;

  for (auto& [value, step] : wanted)
    step->output = heap_->take(GGML_TYPE_F32, value->shape.rows, value->shape.columns);
  if (is_rehearsing_) {
    graphs_.prepare(steps);
  } else {
    graphs_.run(steps);
  }
  for (auto& [value, step] : wanted) value->operand.stored = std::move(step->output);
}

void Tape::finish() {
  made_once_.clear();
  compute();
}

Rows Tape::read(const Tensor& x) {
  finish();
  const Stored stored = operand_of(x).stored;
  Rows rows{x.columns, std::vector<float>(static_cast<std::size_t>(x.rows) * x.columns)};
  backend_->guarded(
      [&] { ggml_backend_tensor_get(stored.get(), rows.values.data(), 0, ggml_nbytes(stored.get())); });
  return rows;
}

}  // namespace fovea::ggml
