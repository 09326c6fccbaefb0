#pragma once

#include <functional>
#include <map>
#include <vector>

#include "device/ggml/captured_steps.h"

namespace fovea::ggml {

struct MatrixShape {
  int rows = 0;
  int columns = 0;
};

/// Records operations, and computes them as one graph when a result is needed. A result is kept on the
/// device if a Tensor still refers to it then.
///
/// A Step is captured, and later ones with the same signature replay its graph. So an op that needs values of
/// the step must get them by once() or indices(), which Step::prepare must have called with the same
/// arguments, and whatever else its nodes take from those values must have gone to note(). Any other upload
/// or read during Step::compute ends the capture, and the step runs as plain recorded ops.
class GraphRecorder {
 public:
  explicit GraphRecorder(const std::shared_ptr<Backend>& backend);

  Backend& backend() const { return *backend_; }
  Heap& heap() const { return *heap_; }
  std::size_t bytes() const { return heap_->bytes() + step_heap_->bytes() + graphs_.scratch_bytes(); }
  GpuCounters counters() const { return counters_; }
  void reserve_for_steps();

  static Tensor wrap(Stored stored);
  /// Sets rows of a wrapped tensor to zero at once, ahead of the ops that have been recorded.
  void clear_now(const Tensor& x, int first_row, int rows);
  Tensor upload_to(Heap& heap, ggml_type type, int rows, int columns, const void* values);
  Tensor upload(ggml_type type, int rows, int columns, const void* values);
  /// For int32 or float32 values that follow from Step::key. A captured step keeps them.
  Tensor constant(ggml_type type, int rows, int columns, const void* values);

  /// Indices and masks, which every layer of a pass asks for again. `key` must decide what `make` returns.
  Tensor once(std::vector<int> key, const std::function<Tensor()>& make);
  Tensor indices(std::vector<int> values);
  /// Adds to the signature of a step that is being prepared.
  void note(std::span<const int> values);
  /// The same for a choice among tensors that live as long as the device.
  void note(const Tensor& chosen);

  /// The result is kept as a float32 matrix. If it is anything else, such as that of an op that only writes
  /// to an operand, it needs no shape, and must be dropped before the graph is computed.
  Tensor record(MatrixShape shape, std::initializer_list<Tensor> operands, OpBuilder builder);

  void count_work(double multiply_adds) { work_ += multiply_adds; }
  /// A step is never cut, and so counts as no work.
  double work() const { return capture_ != nullptr ? 0 : work_; }

  void compute();
  /// The same at the end of a pass, which also frees its indices and masks.
  void finish();
  Rows read(const Tensor& x);
  /// The same within a pass, whose indices and masks stay.
  Rows download(const Tensor& x);
  PendingRows read_later(const Tensor& x, int first, int count);

  /// As Device::run_step.
  std::vector<Tensor> run_step(const Step& step);

  /// Graphs are then only prepared, and results are undefined.
  void set_dry_run(bool is_on) { is_dry_run_ = is_on; }

 private:
  struct RecordedValue;
  struct Capture;
  struct Made {
    Tensor tensor;
    int number = 0;  ///< in the order in which they were made
  };

  Operand operand_of(const Tensor& x) const;
  bool is_preparing() const;
  Tensor send(Heap& heap, ggml_type type, int rows, int columns, const void* values);
  std::shared_ptr<Download> start_download(const Tensor& x, int first, int count);
  /// The rest of the step is recorded and computed like any other ops.
  void abandon_capture();
  /// Starts the recorded ops as a step that later ones can replay.
  std::vector<Stored> capture(std::span<const Tensor> results);
  /// Drops the ops that have not been computed.
  void end_step();

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Heap> heap_;
  /// For the steps' inputs and outputs alone, whose addresses then repeat whatever else is on the device.
  std::shared_ptr<Heap> step_heap_;
  GraphCache graphs_;
  CapturedSteps steps_;
  Capture* capture_ = nullptr;  ///< during a step that can still be replayed
  GpuCounters counters_;
  std::vector<RecordedOp> ops_;
  std::vector<std::weak_ptr<RecordedValue>> results_;  ///< one for each op
  std::map<std::vector<int>, Made> made_once_;
  std::map<std::vector<int>, Tensor> constants_;
  double work_ = 0;
  bool is_dry_run_ = false;
};

}  // namespace fovea::ggml
