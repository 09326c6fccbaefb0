#include "device/ggml/recorder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "device/ggml/staged_inputs.h"

namespace fovea::ggml {

/// It has neither a place nor an op if its graph failed.
struct GraphRecorder::RecordedValue : DeviceData {
  Operand operand;
  MatrixShape shape;
};

struct GraphRecorder::Capture {
  std::vector<std::uint64_t> signature;
  StagedInputs inputs;
  bool is_preparing = true;
};

GraphRecorder::GraphRecorder(const std::shared_ptr<Backend>& backend)
    : backend_(backend),
      heap_(std::make_shared<Heap>(backend, GGML_BACKEND_BUFFER_USAGE_ANY)),
      step_heap_(std::make_shared<Heap>(backend, GGML_BACKEND_BUFFER_USAGE_ANY)),
      graphs_(backend) {}

void GraphRecorder::reserve_for_steps() {
  // The logits of 32 tokens in the largest vocabularies, and their inputs.
  constexpr std::size_t kStepBytes = std::size_t{36} << 20;
  if (step_heap_->bytes() == 0) step_heap_->reserve(kStepBytes);
}

Tensor GraphRecorder::wrap(Stored stored) {
  auto value = std::make_shared<RecordedValue>();
  value->shape = {static_cast<int>(stored->ne[1]), static_cast<int>(stored->ne[0])};
  value->operand.stored = std::move(stored);
  return {value, value->shape.rows, value->shape.columns};
}

void GraphRecorder::clear_now(const Tensor& x, int first_row, int rows) {
  clear_rows(*backend_, *operand_of(x).stored, first_row, rows);
}

Tensor GraphRecorder::send(Heap& heap, ggml_type type, int rows, int columns, const void* values) {
  Stored stored = heap.take(type, rows, columns);
  backend_->guarded([&] { ggml_backend_tensor_set(stored.get(), values, 0, ggml_nbytes(stored.get())); });
  return wrap(std::move(stored));
}

Tensor GraphRecorder::upload_to(Heap& heap, ggml_type type, int rows, int columns, const void* values) {
  abandon_capture();
  return send(heap, type, rows, columns, values);
}

Tensor GraphRecorder::upload(ggml_type type, int rows, int columns, const void* values) {
  if (!is_preparing()) return upload_to(*heap_, type, rows, columns, values);
  note(std::array{static_cast<int>(type), rows, columns});
  return wrap(capture_->inputs.add(*backend_, type, rows, columns, values));
}

Tensor GraphRecorder::constant(ggml_type type, int rows, int columns, const void* values) {
  if (is_preparing()) return upload(type, rows, columns, values);
  std::vector<int> key(static_cast<std::size_t>(rows) * columns);
  std::memcpy(key.data(), values, key.size() * sizeof(int));
  key.insert(key.end(), {static_cast<int>(type), rows});
  Tensor& made = constants_[std::move(key)];
  if (!made) made = send(*heap_, type, rows, columns, values);
  return made;
}

Tensor GraphRecorder::once(std::vector<int> key, const std::function<Tensor()>& make) {
  auto made = made_once_.find(key);
  if (made == made_once_.end()) {
    if (!is_preparing()) abandon_capture();
    Tensor tensor = make();
    const auto number = static_cast<int>(made_once_.size());
    made = made_once_.emplace(std::move(key), Made{std::move(tensor), number}).first;
  }
  // Two inputs that happen to be equal share a tensor, and the graph is right only while they do.
  note(std::array{made->second.number});
  return made->second.tensor;
}

void GraphRecorder::note(const Tensor& chosen) {
  if (is_preparing()) capture_->signature.push_back(reinterpret_cast<std::uintptr_t>(chosen.data.get()));
}

void GraphRecorder::note(std::span<const int> values) {
  if (!is_preparing()) return;
  capture_->signature.push_back(values.size());
  capture_->signature.insert(capture_->signature.end(), values.begin(), values.end());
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
  ++counters_.ops_recorded;
  return {std::move(value), shape.rows, shape.columns};
}

void GraphRecorder::compute() {
  abandon_capture();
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
  const std::shared_ptr<Graph> graph = graphs_.prepare(ops);
  if (!is_dry_run_) graphs_.start(graph);
  backend_->wait();
  for (auto& [value, op] : wanted) value->operand.stored = std::move(op->output);
}

void GraphRecorder::finish() {
  made_once_.clear();
  constants_.clear();
  compute();
}

std::shared_ptr<Download> GraphRecorder::start_download(const Tensor& x, int first, int count) {
  compute();
  auto download = std::make_shared<Download>();
  download->source = operand_of(x).stored;
  download->first_row = first;
  download->rows = {x.columns, std::vector<float>(static_cast<std::size_t>(count) * x.columns)};
  backend_->download(download);
  return download;
}

Rows GraphRecorder::read(const Tensor& x) {
  finish();
  return download(x);
}

Rows GraphRecorder::download(const Tensor& x) {
  const std::shared_ptr<Download> all = start_download(x, 0, x.rows);
  backend_->wait_for(*all);
  return std::move(all->rows);
}

PendingRows GraphRecorder::read_later(const Tensor& x, int first, int count) {
  finish();
  return [backend = backend_, pending = start_download(x, first, count)] {
    backend->wait_for(*pending);
    return HostRows{pending->rows.width, pending->rows.values, pending};
  };
}

bool GraphRecorder::is_preparing() const {
  return capture_ != nullptr && capture_->is_preparing;
}

void GraphRecorder::abandon_capture() {
  if (capture_ != nullptr) std::exchange(capture_, nullptr)->inputs.send(*backend_, *step_heap_);
}

std::vector<Tensor> GraphRecorder::run_step(const Step& step) {
  finish();
  if (is_dry_run_) return step.compute();
  Capture own;
  capture_ = &own;
  const std::unique_ptr<GraphRecorder, void (*)(GraphRecorder*)> end(
      this, [](GraphRecorder* recorder) { recorder->end_step(); });
  note(step.key);
  step.prepare();

  std::vector<Stored> outputs;
  if (capture_ != nullptr) {
    own.is_preparing = false;
    if (const Stored inputs = own.inputs.send(*backend_, *step_heap_)) {
      own.signature.push_back(reinterpret_cast<std::uintptr_t>(inputs->buffer));
      own.signature.push_back(reinterpret_cast<std::uintptr_t>(inputs->data));
    }
    std::ranges::copy(signature_of(ops_), std::back_inserter(own.signature));
    outputs = steps_.replay(own.signature, *step_heap_, graphs_);
  }
  if (!outputs.empty()) {
    ++counters_.steps_replayed;
  } else {
    std::vector<Tensor> results = step.compute();
    const auto is_recorded = [&](const Tensor& x) { return operand_of(x).op >= 0; };
    if (capture_ == nullptr || results.empty() || !std::ranges::all_of(results, is_recorded)) {
      finish();
      return results;
    }
    outputs = capture(results);
  }
  std::vector<Tensor> results(outputs.size());
  std::ranges::transform(outputs, results.begin(), wrap);
  return results;
}

std::vector<Stored> GraphRecorder::capture(std::span<const Tensor> results) {
  CapturedStep step{std::move(capture_->signature)};
  std::vector<Stored> outputs;
  for (const Tensor& x : results) {
    Stored& output = ops_[operand_of(x).op].output;
    if (!output) output = step_heap_->take(GGML_TYPE_F32, x.rows, x.columns);
    step.outputs.push_back(*outputs.emplace_back(output));
  }
  for (const RecordedOp& op : ops_) {
    for (const Operand& operand : op.operands) {
      if (operand.stored && !capture_->inputs.holds(operand.stored)) step.operands.push_back(operand.stored);
    }
  }
  for (const auto& [key, tensor] : constants_) step.constants.push_back(tensor);
  const std::shared_ptr<Graph> graph = graphs_.prepare(ops_);
  graphs_.start(graph);
  step.graph = graph;
  steps_.add(std::move(step));
  return outputs;
}

void GraphRecorder::end_step() {
  capture_ = nullptr;
  for (const std::weak_ptr<RecordedValue>& result : results_) {
    if (const auto value = result.lock()) value->operand.op = -1;
  }
  results_.clear();
  ops_.clear();
  made_once_.clear();
  constants_.clear();
  work_ = 0;
}

}  // namespace fovea::ggml
