#pragma once

#include <functional>
#include <map>
#include <vector>

#include "device/ggml/graphs.h"

namespace fovea::ggml {

struct MatrixShape {
  int rows = 0;
  int columns = 0;
};

/// Records operations, and computes them as one graph when a result is needed. A result is kept on the
/// device if a Tensor still refers to it then.
class GraphRecorder {
 public:
  explicit GraphRecorder(const std::shared_ptr<Backend>& backend);

  Backend& backend() const { return *backend_; }
  Heap& heap() const { return *heap_; }
  std::size_t bytes() const { return heap_->bytes() + graphs_.scratch_bytes(); }

  static Tensor wrap(Stored stored);
  /// Sets rows of a wrapped tensor to zero at once, ahead of the ops that have been recorded.
  void clear_now(const Tensor& x, int first_row, int rows);
  Tensor upload_to(Heap& heap, ggml_type type, int rows, int columns, const void* values);
  Tensor upload(ggml_type type, int rows, int columns, const void* values) {
    return upload_to(*heap_, type, rows, columns, values);
  }

  /// Indices and masks, which every layer of a pass asks for again. `key` must decide what `make` returns.
  Tensor once(std::vector<int> key, const std::function<Tensor()>& make);
  Tensor indices(std::vector<int> values);

  /// The result is kept as a float32 matrix. If it is anything else, such as that of an op that only writes
  /// to an operand, it needs no shape, and must be dropped before the graph is computed.
  Tensor record(MatrixShape shape, std::initializer_list<Tensor> operands, OpBuilder builder);

  void count_work(double multiply_adds) { work_ += multiply_adds; }
  double work() const { return work_; }

  void compute();
  /// The same at the end of a pass, which also frees its indices and masks.
  void finish();
  Rows read(const Tensor& x);
  /// The same within a pass, whose indices and masks stay.
  Rows download(const Tensor& x);

  /// Graphs are then only prepared, and results are undefined.
  void set_dry_run(bool is_on) { is_dry_run_ = is_on; }

 private:
  struct RecordedValue;
  Operand operand_of(const Tensor& x) const;

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Heap> heap_;
  GraphCache graphs_;
  std::vector<RecordedOp> ops_;
  std::vector<std::weak_ptr<RecordedValue>> results_;  ///< one for each op
  std::map<std::vector<int>, Tensor> made_once_;
  double work_ = 0;
  bool is_dry_run_ = false;
};

}  // namespace fovea::ggml
