#include "device/cpu/cpu_device.h"

#include "base/error.h"
#include "base/huge_pages.h"
#include "device/cpu/attention.h"
#include "device/cpu/block_matrix.h"
#include "device/cpu/experts.h"
#include "device/cpu/gated_delta.h"
#include "device/cpu/linear.h"
#include "device/cpu/packed_matrix.h"
#include "device/cpu/row_ops.h"

namespace fovea::cpu {
namespace {

std::vector<Memory>& blocks_of(const KvCache& cache) {
  return static_cast<KvBlocks&>(*cache.data).blocks;
}

/// Maps the block if this is its first use.
std::byte* writable_block(KvCache& cache, std::size_t id) {
  std::vector<Memory>& blocks = blocks_of(cache);
  if (id >= blocks.size()) blocks.resize(id + 1);
  if (!blocks[id]) blocks[id] = map_memory(cache.block_bytes);
  return blocks[id].get();
}

/// Touches all their huge pages at once. Otherwise each would be cleared in another layer, by one thread
/// while the rest wait.
void map_new_blocks(ThreadPool& pool, KvCache& cache, std::span<const CacheWrite> sequences) {
  const std::vector<Memory>& blocks = blocks_of(cache);
  std::vector<std::byte*> pages;
  for (const CacheWrite& sequence : sequences) {
    const int end = divide_up(sequence.first_slot + sequence.rows, kKvBlockSize);
    for (int i = sequence.first_slot / kKvBlockSize; i < end; ++i) {
      const std::size_t id = sequence.blocks[i];
      if (id < blocks.size() && blocks[id]) continue;
      std::byte* block = writable_block(cache, id);
      for (std::size_t at = 0; at < cache.block_bytes; at += kHugePage) pages.push_back(block + at);
    }
  }
  pool.run(static_cast<int>(pages.size()), [&](int page) { *pages[page] = {}; });
}

class CpuDevice final : public Device {
 public:
  CpuDevice(const Kernels& kernels, std::shared_ptr<ThreadPool> pool, Precision precision,
            CacheBits cache_bits)
      : context_{kernels, std::move(pool)}, precision_(precision), kv_formats_(KvFormats::of(cache_bits)) {}

  std::string description() const override {
    const int threads = context_.pool->threads();
    return fmt::format("cpu ({}, {} thread{})", context_.kernels.name, threads, threads == 1 ? "" : "s");
  }

  Matrix pack(std::span<const TensorView> parts) override {
    return pack_with_tolerance(parts, Tolerance::none);
  }

  Matrix pack_with_tolerance(std::span<const TensorView> parts, Tolerance tolerance) override {
    // Narrow sums cannot hold Q8_0's products, which makes it slower than int16. A tower is bound by that.
    const bool widens_bytes = tolerance == Tolerance::high && context_.kernels.int8_sums == Int8Sums::narrow;
    return pack_matrix(context_, weights_, parts, format_for(tolerance), widens_bytes);
  }

  KvCache do_make_cache(int layers, const HeadShape& heads) override {
    return {std::make_shared<KvBlocks>(), heads, KvLayer::bytes(heads, kv_formats_) * layers};
  }

  void reserve_working_memory(std::size_t bytes) override {
    context_.states->keep_up_to(bytes);
    context_.buffers->keep_up_to(std::max(bytes, tiles_per_pass() * BufferPool::kUsualIdleBytes));
  }

  long pixels_per_pass() const override { return tiles_per_pass() * Device::pixels_per_pass(); }

  RowReader row_reader(const Matrix& matrix, DataType stored) const override {
    return block_row_reader(matrix, stored);
  }

  Tensor upload(const TensorView& values) override {
    const TaskLog::Operation operation("copy");
    Tensor out = context_.allocate(values.rows, values.columns);
    context_.for_rows(out.rows, out.columns, [&](int row) { values.read_row(row, floats(out).row(row)); });
    return out;
  }

  Tensor upload_computed(int rows, int columns, const RowFiller& fill) override {
    constexpr int kCost = 8;  // of a sine or a dequantised value, in copied values
    Tensor out = context_.allocate(rows, columns);
    context_.for_rows(rows, kCost * columns,
                      [&](int row) { fill(row, std::span(floats(out).row(row), columns)); });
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
  Tensor materialize(const Tensor& x) override {
    const TaskLog::Operation operation("copy");
    const Memory memory = exact_memory(sizeof(float) * x.rows * x.columns);
    Tensor out = tensor_in(memory, as<float>(memory), x.columns, x.rows, x.columns);
    context_.for_rows(x.rows, x.columns,
                      [&](int row) { std::copy_n(floats(x).row(row), x.columns, floats(out).row(row)); });
    return out;
  }

  Tensor patchify(std::span<const Tile* const> tiles, const Patching& patching) override {
    return cpu::patchify(context_, tiles, patching);
  }

  Tensor do_gather_rows(std::span<const Tensor> sources, std::span<const RowRef> rows) override {
    return cpu::gather_rows(context_, sources, rows);
  }

  Tensor do_reshape(const Tensor& x, int rows, int columns) override {
    if (floats(x).stride == x.columns) return view(x, 0, 0, columns, rows, columns);
    TensorView strided = TensorView::of_floats(floats(x).row(0), x.rows, x.columns);
    strided.row_bytes = sizeof(float) * floats(x).stride;
    return view(upload(strided), 0, 0, columns, rows, columns);
  }

  Tensor do_columns(const Tensor& x, int first, int count) override {
    return view(x, 0, first, floats(x).stride, x.rows, count);
  }

  Tensor do_average_rows(const Tensor& x, int count) override {
    return cpu::average_rows(context_, x, count);
  }

  Tensor do_add(const Tensor& x, const Tensor& y, float scale) override {
    return cpu::add(context_, x, y, scale);
  }

  Tensor do_gate(const Tensor& x, const Tensor& gates, Activation activation) override {
    return cpu::gate(context_, x, gates, activation);
  }

  Tensor soft_cap(const Tensor& x, float cap) override { return cpu::soft_cap(context_, x, cap); }

  Tensor do_experts(const Tensor& x, const Tensor& scores, const Experts& layers,
                    const Tensor& residual) override {
    return cpu::experts(context_, x, scores, layers, residual);
  }

  Tensor do_gated_delta(const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
                        std::span<RecurrentSpan> sequences) override {
    return cpu::gated_delta(context_, qkvz, gates, layer, sequences);
  }

  Tensor do_linear(const Tensor& x, const Linear& layer, const LinearOptions& options) override {
    return cpu::linear(context_, x, layer, options);
  }

  Tensor do_mlp(const Tensor& x, const Mlp& layers, const LinearOptions& options) override {
    return cpu::mlp(context_, x, layers, options);
  }

  Tensor do_norm(const Tensor& x, const Norm& norm) override { return cpu::norm(context_, x, norm); }

  Tensor do_rope(const Tensor& x, int head_size, const RopeTables& rotation, const Norm* head_norm) override {
    return cpu::rope(context_, head_norm != nullptr ? do_norm(x, *head_norm) : x, head_size, rotation);
  }

  Tensor do_attention(const Tensor& q, const Tensor& k, const Tensor& v, const HeadShape& heads,
                      std::span<const AttentionSpan> spans) override {
    const TaskLog::Operation operation("attention");
    return attend_within_spans(context_, q, k, v, heads, spans,
                               format_for(Tolerance::high) == IntFormat::int8);
  }

  void do_write_cache(KvCache& cache, int layer, const Tensor& k, const Tensor& v,
                      std::span<const CacheWrite> sequences) override {
    const TaskLog::Operation operation("KV write");
    map_new_blocks(*context_.pool, cache, sequences);
    KvLayer(cache.heads, kv_formats_, blocks_of(cache), layer).write(context_, k, v, sequences);
  }

  void copy_block(KvCache& cache, int from, int to) override {
    const TaskLog::Operation operation("copy");
    constexpr std::size_t kTaskBytes = std::size_t{1} << 20;
    std::byte* target = writable_block(cache, to);
    const std::byte* source = blocks_of(cache).at(from).get();
    context_.pool->run(static_cast<int>(divide_up(cache.block_bytes, kTaskBytes)), [&](int task) {
      const std::size_t first = task * kTaskBytes;
      std::copy_n(source + first, std::min(kTaskBytes, cache.block_bytes - first), target + first);
    });
  }

  Tensor do_cached_attention(const KvCache& cache, int layer, const Tensor& q, const Tensor& sinks,
                             std::span<const CacheRead> sequences) override {
    const TaskLog::Operation operation("attention");
    return attend(context_, KvLayer(cache.heads, kv_formats_, blocks_of(cache), layer), q, sinks, sequences);
  }

 private:
  /// A thousand patches make about 130 tasks of an operation, which is enough to keep 16 threads level.
  int tiles_per_pass() const { return divide_up(context_.pool->threads(), 16); }

  IntFormat format_for(Tolerance tolerance) const {
    if (precision_ == Precision::exact || tolerance == Tolerance::none) return IntFormat::int16;
    const Int8Sums sums = context_.kernels.int8_sums;
    // Narrow sums would leave a decoder further from float32 than Q8_0 is.
    const bool takes_int8 =
        sums == Int8Sums::wide || (sums == Int8Sums::narrow && tolerance == Tolerance::high);
    return takes_int8 ? IntFormat::int8 : IntFormat::int16_int8;
  }

  CpuContext context_;
  Precision precision_;
  KvFormats kv_formats_;
  Arena weights_;
};

}  // namespace

std::unique_ptr<Device> make_device(const Kernels& kernels, std::shared_ptr<ThreadPool> pool,
                                    Precision precision, CacheBits cache_bits) {
  return std::make_unique<CpuDevice>(kernels, std::move(pool), precision, cache_bits);
}

}  // namespace fovea::cpu
