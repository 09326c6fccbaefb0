#include "device/cpu/cpu_device.h"

#include "base/error.h"
#include "device/checks.h"
#include "device/cpu/attention.h"
#include "device/cpu/linear.h"
#include "device/cpu/packed_matrix.h"
#include "device/cpu/row_ops.h"

namespace fovea::cpu {
namespace {

std::vector<Memory>& pages_of(const KvCache& cache) {
  return static_cast<KvPages&>(*cache.data).pages;
}

/// Maps the page if this is its first use.
std::byte* writable_page(KvCache& cache, std::size_t id) {
  std::vector<Memory>& pages = pages_of(cache);
  if (id >= pages.size()) pages.resize(id + 1);
  if (!pages[id]) pages[id] = map_memory(cache.block_bytes);
  return pages[id].get();
}

class CpuDevice final : public Device {
 public:
  CpuDevice(const Kernels& kernels, std::shared_ptr<ThreadPool> pool, Precision precision,
            CacheBits cache_bits)
      : context_{kernels, std::move(pool)}, precision_(precision), cache_bits_(cache_bits) {}

  std::string description() const override {
    const int threads = context_.pool->threads();
    return fmt::format("cpu ({}, {} thread{})", context_.kernels.name, threads, threads == 1 ? "" : "s");
  }

  Matrix pack(std::span<const TensorView> parts) override { return pack_within(parts, Tolerance::none); }

  Matrix pack_within(std::span<const TensorView> parts, Tolerance tolerance) override {
    return pack_matrix(context_, weights_, parts, format_for(tolerance));
  }

  KvCache make_cache(int layers, const HeadShape& heads) override {
    check_heads(heads);
    return {std::make_shared<KvPages>(), heads, KvLayer::bytes(heads, cache_bits_) * layers};
  }

  void reserve_working_memory(std::size_t bytes) override {
    context_.buffers->keep_up_to(std::max(bytes, tiles_per_pass() * BufferPool::kUsualIdleBytes));
  }

  long pixels_per_pass() const override { return tiles_per_pass() * Device::pixels_per_pass(); }

  Tensor upload(const TensorView& values) override {
    Tensor out = context_.allocate(values.rows, values.columns);
    context_.for_rows(out.rows, out.columns, [&](int row) { values.read_row(row, floats(out).row(row)); });
    return out;
  }

  Rows read(const Tensor& x) override {
    Rows out{x.columns, {}};
    out.values.reserve(static_cast<std::size_t>(x.rows) * x.columns);
    for (int row = 0; row < x.rows; ++row) {
      out.values.insert(out.values.end(), floats(x).row(row), floats(x).row(row) + x.columns);
    }
    return out;
  }

  HostRows share(const Tensor& x) override {
    if (floats(x).stride != x.columns) return Device::share(x);
    return {x.columns, {floats(x).row(0), static_cast<std::size_t>(x.rows) * x.columns}, x.data};
  }

  // A pooled buffer may be twice the size of its tensor, which the caches' limits would not see.
  Tensor commit(const Tensor& x) override {
    auto data = std::make_shared<Floats>();
    data->memory = exact_memory(sizeof(float) * x.rows * x.columns);
    data->stride = x.columns;
    for (int row = 0; row < x.rows; ++row) std::copy_n(floats(x).row(row), x.columns, data->row(row));
    return {std::move(data), x.rows, x.columns};
  }

  Tensor patchify(std::span<const Tile* const> tiles, const Patching& patching) override {
    return cpu::patchify(context_, tiles, patching);
  }

  Tensor gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows) override {
    check_gather(sources, rows);
    return cpu::gather_rows(context_, sources, rows);
  }

  Tensor reshape(const Tensor& x, int columns) override {
    const int rows = reshaped_rows(x, columns);
    if (floats(x).stride == x.columns) return view(x, 0, 0, columns, rows, columns);
    TensorView strided = TensorView::of_floats(floats(x).row(0), x.rows, x.columns);
    strided.row_bytes = sizeof(float) * floats(x).stride;
    return view(upload(strided), 0, 0, columns, rows, columns);
  }

  Tensor columns(const Tensor& x, int first, int count) override {
    check_columns(x, first, count);
    return view(x, 0, first, floats(x).stride, x.rows, count);
  }

  Tensor average_rows(const Tensor& x, int count) override {
    check_average(x, count);
    return cpu::average_rows(context_, x, count);
  }

  Tensor add(const Tensor& x, const Tensor& y) override {
    check_add(x, y);
    return cpu::add(context_, x, y);
  }

  Tensor linear(const Tensor& x, const Linear& layer, const LinearOptions& options) override {
    check_linear(x, layer, options);
    return cpu::linear(context_, x, layer, options);
  }

  Tensor mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options) override {
    check_mlp(x, layers, options);
    return cpu::mlp(context_, x, layers, options);
  }

  Tensor norm(const Tensor& x, const Norm& norm) override {
    check_norm(x, norm);
    return cpu::norm(context_, x, norm);
  }

  Tensor rope(const Tensor& x, int head_size, const RopeTables& rotation) override {
    check_rope(x, head_size, rotation);
    return cpu::rope(context_, x, head_size, rotation);
  }

  Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                   std::span<const AttentionSpan> spans) override {
    check_attention(q, k, v, heads, spans);
    return attend_within_spans(context_, q, k, v, heads, spans);
  }

  void write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                   std::span<const CacheWrite> sequences) override {
    check_cache_write(cache, k, v, sequences);
    for (const CacheWrite& sequence : sequences) {
      const int end = divide_up(sequence.first_slot + sequence.rows, kKvBlockSize);
      for (int i = sequence.first_slot / kKvBlockSize; i < end; ++i) writable_page(cache, sequence.pages[i]);
    }
    KvLayer(cache.heads, cache_bits_, pages_of(cache), layer).write(context_, k, v, sequences);
  }

  void copy_block(KvCache& cache, int from, int to) override {
    constexpr std::size_t kTaskBytes = std::size_t{1} << 20;
    std::byte* target = writable_page(cache, to);
    const std::byte* source = pages_of(cache).at(from).get();
    context_.pool->run(static_cast<int>(divide_up(cache.block_bytes, kTaskBytes)), [&](int task) {
      const std::size_t first = task * kTaskBytes;
      std::copy_n(source + first, std::min(kTaskBytes, cache.block_bytes - first), target + first);
    });
  }

  Tensor cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                          std::span<const CacheRead> sequences) override {
    check_cache_read(cache, q, sinks, sequences);
    return attend(context_, KvLayer(cache.heads, cache_bits_, pages_of(cache), layer), q, sinks, sequences);
  }

 private:
  /// A thousand patches make about 130 tasks of an operation, which is enough to keep 16 threads level.
  int tiles_per_pass() const { return divide_up(context_.pool->threads(), 16); }

  Format format_for(Tolerance tolerance) const {
    if (precision_ == Precision::exact || tolerance == Tolerance::none) return Format::shorts;
    const ByteSums sums = context_.kernels.byte_sums;
    // Narrow sums would leave a decoder further from float32 than Q8_0 is.
    const bool takes_bytes =
        sums == ByteSums::wide || (sums == ByteSums::narrow && tolerance == Tolerance::high);
    return takes_bytes ? Format::bytes : Format::widened;
  }

  Context context_;
  Precision precision_;
  CacheBits cache_bits_;
  Arena weights_;
};

}  // namespace

std::unique_ptr<Device> make_device(const Kernels& kernels, std::shared_ptr<ThreadPool> pool,
                                    Precision precision, CacheBits cache_bits) {
  return std::make_unique<CpuDevice>(kernels, std::move(pool), precision, cache_bits);
}

}  // namespace fovea::cpu
