#pragma once

#include <functional>
#include <map>
#include <vector>

#include "device/ggml/graphs.h"

namespace fovea::ggml {

/// Records operations, and computes them as one graph when a result is needed. A result is kept on the
/// device if a Tensor still refers to it then.
class Tape {
 public:
  explicit Tape(const std::shared_ptr<Backend>& backend);

  Backend& backend() const { return *backend_; }
  Heap& heap() const { return *heap_; }
  std::size_t bytes() const { return heap_->bytes() + graphs_.scratch_bytes(); }

  static Tensor wrap(Stored stored);
  /// Sets rows of a wrapped tensor to zero at once, ahead of the steps that are on the tape.
  void clear_now(const Tensor& x, int first_row, int rows);
  Tensor upload(ggml_type type, int rows, int columns, const void* values);

  /// Indices and masks, which every layer of a pass asks for again. `key` must decide what `make` returns.
  Tensor once(std::vector<int> key, const std::function<Tensor()>& make);
  Tensor indices(std::vector<int> values);

  struct Shape {
    int rows = 0;
    int columns = 0;
  };

  /// The result is float32. Of a step that only writes to an operand, it must be dropped.
  Tensor record(Shape shape, std::span<const Tensor> operands, std::vector<double> settings, Build build);
  Tensor record(Shape shape, std::initializer_list<Tensor> operands, std::vector<double> settings,
                Build build) {
    return record(shape, std::span(operands), std::move(settings), build);
  }

  void count_work(double multiply_adds) { work_ += multiply_adds; }
  double work() const { return work_; }

  void compute();
  /// The same at the end of a pass, which also frees its indices and masks.
  void finish();
  Rows read(const Tensor& x);

  /// Graphs are then only prepared, and results are undefined.
  void set_rehearsing(bool is_on) { is_rehearsing_ = is_on; }

 private:
  struct Value;
  Operand operand_of(const Tensor& x) const;

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<Heap> heap_;
  Graphs graphs_;
  std::vector<Step> steps_;
  std::vector<std::weak_ptr<Value>> results_;  ///< one for each step
  std::map<std::vector<int>, Tensor> made_once_;
  double work_ = 0;
  bool is_rehearsing_ = false;
};

}  // namespace fovea::ggml
