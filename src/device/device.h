#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/host_rows.h"
#include "device/ops.h"
#include "device/step.h"
#include "quant/tensor_view.h"

namespace fovea {

class ThreadPool;

/// Takes a model's weights as they are loaded.
class WeightSink {
 public:
  virtual ~WeightSink() = default;

  /// Stacks `parts`, which are [outputs, inputs] each, and releases the file pages behind them. Quantised
  /// parts stay so, and their matmuls take int8 inputs.
  virtual Matrix pack(std::span<const TensorView> parts) = 0;
  virtual Matrix pack_with_tolerance(std::span<const TensorView> parts, Tolerance) { return pack(parts); }
  /// Reads the rows back from a matrix that was packed from one part of type `stored`. Empty unless the
  /// device has kept their exact values.
  virtual RowReader row_reader(const Matrix& /*matrix*/, DataType /*stored*/) const { return {}; }
  virtual Tensor upload(const TensorView& values) = 0;
};

/// The operations that models are written in. A device may run each at once or defer it until materialize()
/// or read(). An output row depends only on the rows that the operation's definition names; on the CPU, bit
/// for bit.
class Device : public WeightSink {
 public:
  virtual std::string description() const = 0;
  /// If not empty, why the device can take no more work. Any thread may ask at any time.
  virtual std::string failure() const { return {}; }

  KvCache make_cache(int layers, const HeadShape& heads);
  /// Sets aside this much for activations. It is committed at first use and then reused.
  virtual void reserve_working_memory(std::size_t bytes) = 0;

  /// Tiles go through a tower together, up to this many pixels.
  virtual long pixels_per_pass() const { return 512L * 512; }

  /// Between two layers: a device that defers work may do it now, and yield to more urgent work.
  virtual void yield_point() {}
  /// Does all deferred work.
  virtual void finish() {}

  /// Uploads rows that the host computes. fill(row, its values) may be called on several threads at once.
  using RowFiller = std::function<void(int, std::span<float>)>;
  virtual Tensor upload_computed(int rows, int columns, const RowFiller& fill);

  virtual Rows read(const Tensor& x) = 0;
  /// The same without a copy, if the device's memory is the host's.
  virtual HostRows share(const Tensor& x) {
    const auto rows = std::make_shared<const Rows>(read(x));
    return {rows->width, rows->values, rows};
  }
  /// Two tensors with the same rows, in one transfer and in the middle of a pass.
  virtual std::pair<Rows, Rows> read_both(const Tensor& x, const Tensor& y) { return {read(x), read(y)}; }
  /// Finishes the work behind `x` and keeps the result on the device.
  virtual Tensor materialize(const Tensor& x) = 0;

  /// Returns the results of `step.compute`, which the device may still be working on.
  virtual std::vector<Tensor> run_step(const Step& step) { return step.compute(); }
  virtual bool is_running_step() const { return false; }
  /// As share(), for some of the rows and without waiting for a running step.
  virtual PendingRows read_later(const Tensor& x, int first, int count) {
    return [rows = share(x).slice(first, count)] { return rows; };
  }
  /// For Step::prepare: the arguments that write_cache and cached_attention will get for a group of layers.
  virtual void prepare_cache(KvCache& /*cache*/, std::span<const CacheWrite> /*writes*/,
                             std::span<const CacheRead> /*reads*/) {}
  /// The same for gated_delta. It fills in the states, which that operation must be given back.
  virtual void prepare_gated_delta(const GatedDelta& /*layer*/, std::span<RecurrentSpan> /*sequences*/) {}

  /// Room for keep_rows. In a step, this and recall_rows belong to Step::prepare.
  virtual KeptRows plan_rows(int rows, int /*columns*/) { return {std::vector<Tensor>(rows)}; }
  virtual void keep_rows(const Tensor& x, KeptRows& kept);
  /// Stacks kept rows. An absent one gives zeros.
  virtual Tensor recall_rows(std::span<const Tensor> rows, int columns);

  /// For each row: its `count` largest values in any order, their columns, and the sum of the whole row.
  /// Absent if the device cannot choose them, or gains nothing by it.
  virtual Tensor top_k(const Tensor& /*x*/, int /*count*/) { return {}; }

  /// A row for each whole patch, tile after tile, in raster order.
  virtual Tensor patchify(std::span<const Tile* const> tiles, const Patching& patching) = 0;

  /// Row i is row rows[i].row of sources[rows[i].source].
  Tensor gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows);
  /// The same values, in the same order, in rows of `columns`.
  Tensor reshape(const Tensor& x, int columns);
  Tensor columns(const Tensor& x, int first, int count);
  /// The mean of each run of `count` rows.
  Tensor average_rows(const Tensor& x, int count);

  /// (x + y) * scale
  Tensor add(const Tensor& x, const Tensor& y, float scale = 1);
  /// x * activation(gates). `gates` has the shape of `x`, or one column for all.
  Tensor gate(const Tensor& x, const Tensor& gates, Activation activation);
  /// cap * tanh(x / cap)
  virtual Tensor soft_cap(const Tensor& x, float cap) = 0;
  Tensor linear(const Tensor& x, const Linear& layer, const LinearOptions& options);
  /// The outputs of `layers`, which share their input and take no residual, cut into parts of these widths.
  /// No part spans two layers.
  std::vector<Tensor> split_linear(const Tensor& x, std::span<const Linear* const> layers,
                                   std::span<const int> widths, const LinearOptions& options);
  Tensor mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options);

  /// For each row, the experts with the highest `scores`, of equal ones the first, weighted by the softmax of
  /// those scores and added to `residual`, which is optional, in the order of their ids.
  Tensor experts(const Tensor& x, const Tensor& scores, const Experts& layers, const Tensor& residual);
  Tensor norm(const Tensor& x, const Norm& norm);
  /// Any `head_norm` is applied first.
  Tensor rope(const Tensor& x, int head_size, const RopeTables& rotation, const Norm* head_norm = nullptr);
  /// False if the device wants tables, in which case upload_rope is not to be called.
  virtual bool computes_rope_angles() const { return false; }
  virtual RopeTables upload_rope(const RopeAxes& /*axes*/) { return {}; }

  /// softmax(q * k^T / sqrt(head size)) * v within each span. Heads lie side by side in a row.
  Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                   std::span<const AttentionSpan> spans);

  void write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                   std::span<const CacheWrite> sequences);
  virtual void copy_block(KvCache& cache, int from, int to) = 0;
  /// Attention over keys and values as write_cache stored them.
  /// `sinks` is optional: for each query head, one more score, which has no value.
  Tensor cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                          std::span<const CacheRead> sequences);

  /// `qkvz` has all queries, all keys, all values and then z. `gates` has b and then a, for each value head.
  Tensor gated_delta(const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
                     std::span<RecurrentSpan> sequences);

 protected:
  // The same operations, once their arguments have been checked.
  virtual KvCache do_make_cache(int layers, const HeadShape& heads) = 0;
  virtual Tensor do_gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows) = 0;
  virtual Tensor do_reshape(const Tensor& x, int rows, int columns) = 0;
  virtual Tensor do_columns(const Tensor& x, int first, int count) = 0;
  virtual Tensor do_average_rows(const Tensor& x, int count) = 0;
  virtual Tensor do_add(const Tensor& x, const Tensor& y, float scale) = 0;
  virtual Tensor do_gate(const Tensor& x, const Tensor& gates, Activation activation) = 0;
  virtual Tensor do_experts(const Tensor& x, const Tensor& scores, const Experts& layers,
                            const Tensor& residual) = 0;
  virtual Tensor do_gated_delta(const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
                                std::span<RecurrentSpan> sequences) = 0;
  virtual Tensor do_linear(const Tensor& x, const Linear& layer, const LinearOptions& options) = 0;
  virtual std::vector<Tensor> do_split_linear(const Tensor& x, std::span<const Linear* const> layers,
                                              std::span<const int> widths, const LinearOptions& options);
  virtual Tensor do_mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options) = 0;
  virtual Tensor do_norm(const Tensor& x, const Norm& norm) = 0;
  virtual Tensor do_rope(const Tensor& x, int head_size, const RopeTables& rotation,
                         const Norm* head_norm) = 0;
  virtual Tensor do_attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                              std::span<const AttentionSpan> spans) = 0;
  virtual void do_write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                              std::span<const CacheWrite> sequences) = 0;
  virtual Tensor do_cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                                     std::span<const CacheRead> sequences) = 0;
};

/// Fails unless every device can compute attention with these heads.
void check_heads(const HeadShape& heads);

inline Tensor select_rows(Device& device, const Tensor& x, std::span<const RowRef> rows) {
  return device.gather_rows({&x, 1}, rows);
}

/// Row i is row i of each part, end to end.
inline Tensor side_by_side(Device& device, std::span<const Tensor> parts) {
  std::vector<RowRef> rows;
  for (int row = 0; row < parts.front().rows; ++row) {
    for (int part = 0; part < std::ssize(parts); ++part) rows.push_back({part, row});
  }
  return device.reshape(device.gather_rows(parts, rows),
                        parts.front().columns * static_cast<int>(parts.size()));
}

inline TensorView view_of(const Rows& rows) {
  return TensorView::of_floats(rows.values.data(), rows.count(), rows.width);
}

/// `x` lies on `from`. It goes through the host's memory, unless the two are one device.
inline Tensor move_to(Device& to, Device& from, const Tensor& x) {
  return &to == &from ? x : to.upload(view_of(from.read(x)));
}

}  // namespace fovea
