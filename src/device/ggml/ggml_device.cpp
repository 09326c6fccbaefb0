#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/thread_pool.h"
#include "device/ggml/attention.h"
#include "device/ggml/experts.h"
#include "device/ggml/gated_delta.h"
#include "device/ggml/matmul.h"
#include "device/ggml/paged_cache.h"
#include "device/ggml/patchify.h"
#include "device/ggml/rope.h"
#include "device/ggml/row_ops.h"
#include "device/ggml/top_k.h"

namespace fovea {
namespace ggml {
namespace {

/// Multiply-adds after which long work yields: some tens of milliseconds. A clock would split equal
/// passes into different graphs.
double work_between_yields(GpuInfo::Kind kind) {
  return kind == GpuInfo::Kind::discrete ? 3e11 : kind == GpuInfo::Kind::integrated ? 3e10 : 3e7;
}

PagedCache& paged(const KvCache& cache) {
  return static_cast<PagedCache&>(*cache.data);
}

class GgmlDevice final : public Gpu {
 public:
  GgmlDevice(const GpuInfo& gpu, std::shared_ptr<ThreadPool> pool)
      : backend_(std::make_shared<Backend>(gpu)), pool_(std::move(pool)) {}

  ~GgmlDevice() override {
    try {
      backend_->wait();  // a step that nobody has waited for still uses the memory
    } catch (const Error&) {
      // The device is lost, and runs nothing.
    }
  }

  std::string description() const override {
    return fmt::format("{} ({})", backend_->info().name, backend_->info().description);
  }

  std::string failure() const override { return backend_->loss(); }

  // Not every driver reports what has been taken from it.
  std::size_t free_bytes() const override {
    const std::size_t at_first = backend_->info().free_bytes;
    return at_first -
           std::min(at_first, weights_->bytes() + recorder_.bytes() + kLargestBlockCopy + largest_widened_);
  }

  Matrix pack(std::span<const TensorView> parts) override {
    Matrix matrix = pack_matrix(*backend_, *weights_, *pool_, parts);
    if (backend_->info().widens_matrices() && !is_quantized(parts.front().type))
      largest_widened_ =
          std::max(largest_widened_, static_cast<std::size_t>(sizeof(float) * matrix.elements()));
    return matrix;
  }

  KvCache do_make_cache(int layers, const HeadShape& heads) override {
    auto cache = std::make_shared<PagedCache>(*backend_, layers, heads);
    return {cache, heads, cache->block_bytes()};
  }

  void reserve_blocks(KvCache& cache, int blocks) override {
    paged(cache).reserve(*backend_, *weights_, blocks);
  }
  void reserve_states(int states) override {
    for (const auto& [weights, layer] : recurrent_layers_) layer.states().reserve(recorder_, states);
    for (const auto& [columns, pool] : kept_rows_) pool->reserve(recorder_, 2 * states);  // drafts take more
    weights_->trim();
  }
  void reserve_working_memory(std::size_t bytes) override {
    recorder_.heap().reserve(bytes);
    recorder_.reserve_for_steps();
  }

  void dry_run(const std::function<void()>& work) override {
    recorder_.finish();
    recorder_.set_dry_run(true);
    const std::unique_ptr<GraphRecorder, void (*)(GraphRecorder*)> end(
        &recorder_, [](GraphRecorder* recorder) { recorder->set_dry_run(false); });
    work();
    recorder_.finish();
  }

  bool is_software() const override { return backend_->info().kind == GpuInfo::Kind::software; }

  long pixels_per_pass() const override { return 2048L * 2304; }

  void yield_point() override {
    if (recorder_.work() < work_between_yields(backend_->info().kind)) return;
    recorder_.compute();
    pool_->heed_interruption();
  }

  void finish() override { recorder_.finish(); }

  Tensor upload(const TensorView& values) override {
    return recorder_.upload(GGML_TYPE_F32, values.rows, values.columns, values.to_floats().data());
  }

  Rows read(const Tensor& x) override { return recorder_.read(x); }

  std::pair<Rows, Rows> read_both(const Tensor& x, const Tensor& y) override {
    const Rows joined = recorder_.download(join(recorder_, std::array{x, y}, Axis::columns));
    std::pair<Rows, Rows> both{Rows{x.columns}, Rows{y.columns}};
    for (auto row = joined.values.begin(); row != joined.values.end(); row += joined.width) {
      both.first.values.insert(both.first.values.end(), row, row + x.columns);
      both.second.values.insert(both.second.values.end(), row + x.columns, row + joined.width);
    }
    return both;
  }

  GpuCounters counters() const override { return recorder_.counters(); }
  std::vector<Tensor> run_step(const Step& step) override { return recorder_.run_step(step); }
  bool is_running_step() const override { return backend_->is_busy(); }

  PendingRows read_later(const Tensor& x, int first, int count) override {
    return recorder_.read_later(x, first, count);
  }

  void prepare_cache(KvCache& cache, std::span<const CacheWrite> writes,
                     std::span<const CacheRead> reads) override {
    paged(cache).plan_write(recorder_, writes);
    if (!reads.empty()) recorder_.note(paged(cache).plan_read(recorder_, reads).plan.shape());
  }

  void prepare_gated_delta(const GatedDelta& layer, std::span<RecurrentSpan> sequences) override {
    recurrent_layer(layer).prepare(recorder_, layer, sequences);
  }

  KeptRows plan_rows(int rows, int columns) override {
    StatePool& pool = pool_of_rows(columns);
    pool.make_room(recorder_, rows);
    KeptRows kept{std::vector<Tensor>(rows)};
    for (Tensor& row : kept.rows) row = {pool.take(), 1, columns};
    kept.places = upload_slots(pool, kept.rows);
    return kept;
  }

  void keep_rows(const Tensor& x, KeptRows& kept) override {
    pool_of_rows(x.columns).write(recorder_, 0, kept.places, x);
  }

  Tensor recall_rows(std::span<const Tensor> rows, int columns) override {
    const StatePool& pool = pool_of_rows(columns);
    return pool.read(recorder_, 0, upload_slots(pool, rows));
  }

  Tensor top_k(const Tensor& x, int count) override { return ggml::top_k(recorder_, x, count); }

  Tensor materialize(const Tensor& x) override {
    recorder_.finish();
    return x;
  }

  Tensor patchify(std::span<const Tile* const> tiles, const Patching& patching) override {
    return ggml::patchify(recorder_, *pool_, tiles, patching);
  }

  Tensor do_gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows) override {
    return ggml::gather_rows(recorder_, sources, rows);
  }

  Tensor do_reshape(const Tensor& x, int rows, int columns) override {
    return ggml::reshape(recorder_, x, {rows, columns});
  }

  Tensor do_columns(const Tensor& x, int first, int count) override {
    return ggml::columns(recorder_, x, first, count);
  }

  Tensor do_average_rows(const Tensor& x, int count) override {
    return ggml::average_rows(recorder_, x, count);
  }

  Tensor do_add(const Tensor& x, const Tensor& y, float factor) override {
    if (x.data == y.data) return scale(recorder_, x, 2 * factor);
    return scale(recorder_, ggml::add(recorder_, x, y), factor);
  }

  Tensor do_gate(const Tensor& x, const Tensor& gates, Activation activation) override {
    return activate(recorder_, activation, gates, x);
  }

  Tensor soft_cap(const Tensor& x, float cap) override { return ggml::soft_cap(recorder_, x, cap); }

  Tensor do_experts(const Tensor& x, const Tensor& scores, const Experts& layers,
                    const Tensor& residual) override {
    return ggml::add(recorder_, ggml::experts(recorder_, x, scores, layers), residual);
  }

  Tensor do_gated_delta(const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
                        std::span<RecurrentSpan> sequences) override {
    return recurrent_layer(layer).forward(recorder_, qkvz, gates, layer, sequences);
  }

  Tensor do_linear(const Tensor& x, const Linear& layer, const LinearOptions& options) override {
    return ggml::linear(recorder_, input(x, options), layer, options);
  }

  std::vector<Tensor> do_split_linear(const Tensor& x, std::span<const Linear* const> layers,
                                      std::span<const int> widths, const LinearOptions& options) override {
    const Tensor shared = input(x, options);
    std::vector<Tensor> outputs;
    for (const Linear* layer : layers)
      std::ranges::move(linear_by_type(recorder_, shared, *layer, options.lora_scales),
                        std::back_inserter(outputs));
    std::vector<Tensor> parts;
    for (int first = 0; const int width : widths) {
      parts.push_back(ggml::columns(recorder_, outputs, first, width));
      first += width;
    }
    return parts;
  }

  Tensor do_mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options) override {
    return ggml::mlp(recorder_, input(x, options), layers, options);
  }

  Tensor do_norm(const Tensor& x, const Norm& norm) override { return ggml::norm(recorder_, x, norm); }

  Tensor do_rope(const Tensor& x, int head_size, const RopeTables& rotation, const Norm* head_norm) override {
    return ggml::rope(recorder_, x, head_size, rotation, head_norm);
  }

  bool computes_rope_angles() const override { return true; }

  RopeTables upload_rope(const RopeAxes& axes) override {
    const auto count = [](const auto& values) { return static_cast<int>(values.size()); };
    // Both the form and the divisors may depend on the positions.
    recorder_.note(std::bit_cast<std::array<int, sizeof(RopeForm) / sizeof(int)>>(axes.form));
    Tensor& divisors = rope_divisors_[axes.divisors];
    if (!divisors)
      divisors = recorder_.upload_to(*weights_, GGML_TYPE_F32, 1, count(axes.divisors), axes.divisors.data());
    recorder_.note(divisors);
    return {.positions = recorder_.upload(GGML_TYPE_I32, 1, count(axes.positions), axes.positions.data()),
            .divisors = divisors,
            .form = axes.form};
  }

  Tensor do_attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                      std::span<const AttentionSpan> spans) override {
    return attend_within_spans(recorder_, q, k, v, heads, spans);
  }

  void do_write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                      std::span<const CacheWrite> sequences) override {
    paged(cache).write(recorder_, layer, k, v, sequences);
  }

  void copy_block(KvCache& cache, int from, int to) override { paged(cache).copy_block(recorder_, from, to); }

  Tensor do_cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                             std::span<const CacheRead> sequences) override {
    return paged(cache).attend(recorder_, layer, q, sinks, sequences);
  }

 private:
  const GatedDeltaLayer& recurrent_layer(const GatedDelta& layer) {
    return recurrent_layers_.try_emplace(layer.convolution.data, recorder_, weights_, layer).first->second;
  }

  StatePool& pool_of_rows(int columns) {
    std::shared_ptr<StatePool>& pool = kept_rows_[columns];
    if (!pool) pool = std::make_shared<StatePool>(weights_, std::vector{columns});
    pool->reserve(recorder_, 1);
    return *pool;
  }

  Tensor upload_slots(const StatePool& pool, std::span<const Tensor> rows) {
    std::vector<int> slots;
    for (const Tensor& row : rows) slots.push_back(pool.slot_of(row));
    return recorder_.upload(GGML_TYPE_I32, 1, static_cast<int>(slots.size()), slots.data());
  }

  Tensor input(const Tensor& x, const LinearOptions& options) {
    return options.input_norm != nullptr ? norm(x, *options.input_norm) : x;
  }

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<ThreadPool> pool_;
  std::shared_ptr<Heap> weights_ =
      std::make_shared<Heap>(backend_, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);  ///< and caches
  GraphRecorder recorder_{backend_};
  std::map<std::shared_ptr<const DeviceData>, GatedDeltaLayer> recurrent_layers_;  ///< by their convolutions
  std::map<int, std::shared_ptr<StatePool>> kept_rows_;                            ///< by their width
  std::map<std::vector<float>, Tensor> rope_divisors_;
  std::size_t largest_widened_ = 0;  ///< see GpuInfo::widens_matrices
};

}  // namespace
}  // namespace ggml

std::unique_ptr<Gpu> open_gpu(const GpuInfo& gpu, std::shared_ptr<ThreadPool> pool) {
  return std::make_unique<ggml::GgmlDevice>(gpu, std::move(pool));
}

}  // namespace fovea
