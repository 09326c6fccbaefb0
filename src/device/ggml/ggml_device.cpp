#include <algorithm>

#include "base/error.h"
#include "base/thread_pool.h"
#include "device/checks.h"
#include "device/ggml/attention.h"
#include "device/ggml/paged_cache.h"
#include "device/ggml/products.h"
#include "device/ggml/row_ops.h"

namespace fovea {
namespace ggml {
namespace {

/// Multiply-adds after which long work steps aside: some tens of milliseconds. A clock would split equal
/// passes into different graphs.
double work_in_a_turn(GpuInfo::Kind kind) {
  return kind == GpuInfo::Kind::discrete ? 3e11 : kind == GpuInfo::Kind::integrated ? 3e10 : 3e7;
}

PagedCache& paged(const KvCache& cache) {
  return static_cast<PagedCache&>(*cache.data);
}

class GgmlDevice final : public Gpu {
 public:
  GgmlDevice(const GpuInfo& gpu, std::shared_ptr<ThreadPool> pool)
      : backend_(std::make_shared<Backend>(gpu)), pool_(std::move(pool)) {}

  std::string description() const override {
    return fmt::format("{} ({})", backend_->info().name, backend_->info().description);
  }

  std::string failure() const override { return backend_->loss(); }

  // Not every driver reports what has been taken from it.
  std::size_t free_bytes() const override {
    const std::size_t at_first = backend_->info().free_bytes;
    return at_first -
           std::min(at_first, weights_->bytes() + tape_.bytes() + kLargestPageCopy + largest_widened_);
  }

  Matrix pack(std::span<const TensorView> parts) override {
    Matrix matrix = pack_matrix(*backend_, *weights_, *pool_, parts);
    const std::string& name = backend_->info().name;
    if ((name.starts_with("CUDA") || name.starts_with("ROCm")) && !is_quantized(parts.front().type))
      largest_widened_ =
          std::max(largest_widened_, static_cast<std::size_t>(sizeof(float) * matrix.elements()));
    return matrix;
  }

  KvCache make_cache(int layers, const HeadShape& heads) override {
    check_heads(heads);
    auto cache = std::make_shared<PagedCache>(*backend_, layers, heads);
    return {cache, heads, cache->block_bytes()};
  }

  void reserve_blocks(KvCache& cache, int pages) override {
    paged(cache).reserve(*backend_, *weights_, pages);
  }
  void reserve_working_memory(std::size_t bytes) override { tape_.heap().reserve(bytes); }

  void rehearse(const std::function<void()>& work) override {
    tape_.finish();
    tape_.set_rehearsing(true);
    const std::unique_ptr<Tape, void (*)(Tape*)> end(&tape_, [](Tape* tape) { tape->set_rehearsing(false); });
    work();
    tape_.finish();
  }

  long pixels_per_pass() const override { return 2048L * 2304; }

  void pause() override {
    if (tape_.work() < work_in_a_turn(backend_->info().kind)) return;
    tape_.compute();
    pool_->heed_interruption();
  }

  void finish() override { tape_.finish(); }

  Tensor upload(const TensorView& values) override {
    return tape_.upload(GGML_TYPE_F32, values.rows, values.columns, values.to_floats().data());
  }

  Rows read(const Tensor& x) override { return tape_.read(x); }

  Tensor commit(const Tensor& x) override {
    tape_.finish();
    return x;
  }

  Tensor patchify(std::span<const Tile* const> tiles, const Patching& patching) override {
    return ggml::patchify(tape_, tiles, patching);
  }

  Tensor gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows) override {
    check_gather(sources, rows);
    return ggml::gather_rows(tape_, sources, rows);
  }

  Tensor reshape(const Tensor& x, int columns) override {
    return ggml::reshape(tape_, x, {reshaped_rows(x, columns), columns});
  }

  Tensor columns(const Tensor& x, int first, int count) override {
    check_columns(x, first, count);
    return ggml::columns(tape_, x, first, count);
  }

  Tensor average_rows(const Tensor& x, int count) override {
    check_average(x, count);
    return ggml::average_rows(tape_, x, count);
  }

  Tensor add(const Tensor& x, const Tensor& y) override {
    check_add(x, y);
    return ggml::add(tape_, x, y);
  }

  Tensor linear(const Tensor& x, const Linear& layer, const LinearOptions& options) override {
    check_linear(x, layer, options);
    return ggml::linear(tape_, input(x, options), layer, options);
  }

  Tensor mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options) override {
    check_mlp(x, layers, options);
    return ggml::mlp(tape_, input(x, options), layers, options);
  }

  Tensor norm(const Tensor& x, const Norm& norm) override {
    check_norm(x, norm);
    return ggml::norm(tape_, x, norm);
  }

  Tensor rope(const Tensor& x, int head_size, const RopeTables& rotation) override {
    check_rope(x, head_size, rotation);
    return ggml::rope(tape_, x, head_size, rotation);
  }

  Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                   std::span<const AttentionSpan> spans) override {
    check_attention(q, k, v, heads, spans);
    return attend_within_spans(tape_, q, k, v, heads, spans);
  }

  void write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                   std::span<const CacheWrite> sequences) override {
    check_cache_write(cache, k, v, sequences);
    paged(cache).write(tape_, layer, k, v, sequences);
  }

  void copy_block(KvCache& cache, int from, int to) override { paged(cache).copy_block(tape_, from, to); }

  Tensor cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                          std::span<const CacheRead> sequences) override {
    check_cache_read(cache, q, sinks, sequences);
    return paged(cache).attend(tape_, layer, q, sinks, sequences);
  }

 private:
  Tensor input(const Tensor& x, const LinearOptions& options) {
    return options.input_norm != nullptr ? norm(x, *options.input_norm) : x;
  }

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<ThreadPool> pool_;
  std::shared_ptr<Heap> weights_ =
      std::make_shared<Heap>(backend_, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);  ///< and caches
  Tape tape_{backend_};
  std::size_t largest_widened_ = 0;  ///< to sum in float32, cuBLAS takes a float32 copy of the matrix
};

}  // namespace
}  // namespace ggml

std::unique_ptr<Gpu> open_gpu(const GpuInfo& gpu, std::shared_ptr<ThreadPool> pool) {
  return std::make_unique<ggml::GgmlDevice>(gpu, std::move(pool));
}

}  // namespace fovea
