#include "device/ggml/recorder.h"

#include <utility>

namespace fovea::ggml {

/// It has neither a place nor an op if its graph failed.
struct GraphRecorder::RecordedValue : DeviceData {
  Operand operand;
  MatrixShape shape;
};

GraphRecorder::GraphRecorder(const std::shared_ptr<Backend>& backend)
    : backend_(backend),
      heap_(std::make_shared<Heap>(backend, GGML_BACKEND_BUFFER_USAGE_ANY)),
      graphs_(backend) {}

Tensor GraphRecorder::wrap(Stored stored) {
  auto value = std::make_shared<RecordedValue>();
  value->shape = {static_cast<int>(stored->ne[1]), static_cast<int>(stored->ne[0])};
  value->operand.stored = std::move(stored);
  return {value, value->shape.rows, value->shape.columns};
}

void GraphRecorder::clear_now(const Tensor& x, int first_row, int rows) {
  clear_rows(*backend_, *operand_of(x).stored, first_row, rows);
}

Tensor GraphRecorder::upload_to(Heap& heap, ggml_type type, int rows, int columns, const void* values) {
  Stored stored = heap.take(type, rows, columns);
  backend_->guarded([&] { ggml_backend_tensor_set(stored.get(), values, 0, ggml_nbytes(stored.get())); });
  return wrap(std::move(stored));
}

Tensor GraphRecorder::once(std::vector<int> key, const std::function<Tensor()>& make) {
  Tensor& made = made_once_[std::move(key)];
  if (!made) made = make();
  return made;
}

Tensor GraphRecorder::indices(std::vector<int> values) {
  return once(values,
              [&] { return upload(GGML_TYPE_I32, 1, static_cast<int>(values.size()), values.data()); });
}

Operand GraphRecorder::operand_of(const Tensor& x) const {
  if (!x) return {};
  const Operand& operand = static_cast<const RecordedValue&>(*x.data).operand;
  if (!operand.stored && operand.op < 0) throw EngineFailure("a result was lost when the GPU failed");
  return operand;
}

Tensor GraphRecorder::record(MatrixShape shape, std::initializer_list<Tensor> operands, OpBuilder builder) {
  RecordedOp op{std::move(builder)};
  for (const Tensor& x : operands) op.operands.push_back(operand_of(x));
  auto value = std::make_shared<RecordedValue>();
  value->operand.op = static_cast<int>(ops_.size());
  value->shape = shape;
  results_.resize(ops_.size());
  results_.push_back(value);
  ops_.push_back(std::move(op));
  return {std::move(value), shape.rows, shape.columns};
}

void GraphRecorder::compute() {
  std::vector<RecordedOp> ops = std::exchange(ops_, {});
  std::vector<std::pair<std::shared_ptr<RecordedValue>, RecordedOp*>> wanted;
  for (const std::weak_ptr<RecordedValue>& result : std::exchange(results_, {})) {
    if (const auto value = result.lock())
      wanted.emplace_back(value, &ops[std::exchange(value->operand.op, -1)]);
  }
  work_ = 0;
  if (ops.empty()) return;

  for (auto& [value, op] : wanted)
    op->output = heap_->take(GGML_TYPE_F32, value->shape.rows, value->shape.columns);
  if (is_dry_run_) {
    graphs_.prepare(ops);
  } else {
    graphs_.run(ops);
  }
  for (auto& [value, op] : wanted) value->operand.stored = std::move(op->output);
}

void GraphRecorder::finish() {
  made_once_.clear();
  compute();
}

Rows GraphRecorder::read(const Tensor& x) {
  finish();
  return download(x);
}

Rows GraphRecorder::download(const Tensor& x) {
  compute();
  const Stored stored = operand_of(x).stored;
  Rows rows{x.columns, std::vector<float>(static_cast<std::size_t>(x.rows) * x.columns)};
  backend_->guarded(
      [&] { ggml_backend_tensor_get(stored.get(), rows.values.data(), 0, ggml_nbytes(stored.get())); });
  return rows;
}

}  // namespace fovea::ggml
