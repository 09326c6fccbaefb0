#include "device/ggml/paged_cache.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "device/ggml/attention.h"
#include "device/ggml/row_ops.h"
#include "quant/blocks.h"

namespace fovea::ggml {
namespace {

ggml_tensor* view_pages(const Site& site, ggml_tensor* store, std::int64_t first, std::int64_t count) {
  return ggml_view_2d(site.context, store, store->ne[0], count * kKvBlockSize, store->nb[1],
                      first * kKvBlockSize * store->nb[1]);
}

/// Operands: queries, keys, values, the mask, any sinks, and the slots to gather, if they must be.
/// Settings: the true and the padded head size, and the first page.
ggml_tensor* build_cached_attention(const Site& site) {
  const std::int64_t slots = site.in[3]->ne[0];
  ggml_tensor* mask = ggml_view_2d(site.context, site.in[3], slots, site.in[0]->ne[1], site.in[3]->nb[1], 0);
  const auto heads_of = [&](ggml_tensor* store) {
    ggml_tensor* rows =
        site.in[5] == nullptr
            ? view_pages(site, store, site.whole(2), slots / kKvBlockSize)
            : ggml_cast(site.context, ggml_get_rows(site.context, store, site.in[5]), GGML_TYPE_F16);
    return split_heads(site, rows, site.whole(1), slots);
  };
  ggml_tensor* q = split_heads(site, site.in[0], site.whole(1), site.in[0]->ne[1]);
  return build_attention(site, {q, heads_of(site.in[1]), heads_of(site.in[2])}, mask, site.in[4],
                         site.whole(0));
}

std::set<int> pages_read(std::span<const CacheRead> sequences) {
  std::set<int> pages;
  for (const auto& [table, visible] : sequences) {
    if (visible.empty()) continue;
    const int first = std::ranges::min(visible, {}, &Visible::first).first / kKvBlockSize;
    const int last = std::ranges::max(visible, {}, &Visible::last).last / kKvBlockSize;
    // A window may have passed, and freed, the pages between two rows.
    for (const int page : table.subspan(first, last - first + 1)) {
      if (page >= 0) pages.insert(page);
    }
  }
  return pages;
}

/// A row for each query and a column for each slot of `pages`, which ascend.
Tensor mask_of(Tape& tape, std::span<const CacheRead> sequences, const std::vector<int>& pages, int rows) {
  constexpr int kMaskKey = -2;
  std::vector<int> key{kMaskKey, static_cast<int>(pages.size())};
  key.insert(key.end(), pages.begin(), pages.end());
  for (const auto& [table, visible] : sequences) {
    key.insert(key.end(), {static_cast<int>(table.size()), static_cast<int>(visible.size())});
    key.insert(key.end(), table.begin(), table.end());
    for (const auto [first, last] : visible) key.insert(key.end(), {first, last});
  }
  return tape.once(std::move(key), [&] {
    const auto slots = static_cast<int>(pages.size()) * kKvBlockSize;
    // From 1,024 rows on, CUDA reads a mask in whole tiles of up to 64.
    const int stored_rows = rows < 1024 ? rows : round_up(rows, 64);
    std::vector<std::uint16_t> mask(static_cast<std::size_t>(stored_rows) * slots, to_f16(-INFINITY));
    auto row = mask.begin();
    for (const auto& [table, visible] : sequences) {
      for (const auto [first, last] : visible) {
        for (int sheet = first / kKvBlockSize; sheet <= last / kKvBlockSize; ++sheet) {
          const auto page =
              row + (std::ranges::lower_bound(pages, table[sheet]) - pages.begin()) * kKvBlockSize;
          std::fill(page + std::max(0, first - sheet * kKvBlockSize),
                    page + std::min(kKvBlockSize, last + 1 - sheet * kKvBlockSize), 0);
        }
        row += slots;
      }
    }
    return tape.upload(GGML_TYPE_F16, stored_rows, slots, mask.data());
  });
}

}  // namespace

PagedCache::PagedCache(Backend& backend, int layers, const HeadShape& heads)
    : heads_(heads), padded_(padded_head_size(backend, heads)), layers_(layers) {}

std::size_t PagedCache::block_bytes() const {
  return layers_.size() * 2 * kKvBlockSize * heads_.key_heads * padded_ * sizeof(std::uint16_t);
}

void PagedCache::reserve(Backend& backend, Heap& heap, int pages) {
  pages_ = 0;
  std::ranges::fill(layers_, std::array<Tensor, 2>{});
  heap.trim();
  if (pages == 0) return;
  for (std::array<Tensor, 2>& layer : layers_) {
    for (Tensor& store : layer) {
      const Stored stored = heap.take(GGML_TYPE_F16, std::int64_t{pages} * kKvBlockSize,
                                      std::int64_t{heads_.key_heads} * padded_);
      // A masked slot is still multiplied by 0, so it must not hold a NaN.
      clear(backend, *stored);
      store = Tape::wrap(stored);
    }
  }
  pages_ = pages;
}

int PagedCache::checked(int page) const {
  if (page >= 0 && page < pages_) return page;
  throw EngineFailure(fmt::format("the GPU's KV cache holds {} tokens, and is full", pages_ * kKvBlockSize),
                      {remedy::raise(Setting::kv_tokens)});
}

void PagedCache::write(Tape& tape, int layer, const Tensor& k, const Tensor& v,
                       std::span<const CacheWrite> sequences) {
  std::vector<int> slots;
  for (const auto& [table, first_slot, rows] : sequences) {
    for (int slot = first_slot; slot < first_slot + rows; ++slot)
      slots.push_back(checked(table[slot / kKvBlockSize]) * kKvBlockSize + slot % kKvBlockSize);
    // A page's last user may have left a NaN in the slots that this one has not reached.
    const int filled = (first_slot + rows) % kKvBlockSize;
    if (filled == 0 || filled > rows) continue;
    for (const Tensor& store : layers_[layer]) tape.clear_now(store, slots.back() + 1, kKvBlockSize - filled);
  }
  const Tensor indices = tape.indices(std::move(slots));
  for (int i = 0; i < 2; ++i) {
    const Tensor rows = widen_heads(tape, i == 0 ? k : v, heads_.size, heads_.key_heads, padded_);
    tape.record({}, {layers_[layer][i], rows, indices}, {}, [](const Site& site) {
      return ggml_set_rows(site.context, site.in[0], site.in[1], site.in[2]);
    });
  }
}

void PagedCache::copy_block(Tape& tape, int from, int to) {
  for (const std::array<Tensor, 2>& layer : layers_) {
    for (const Tensor& store : layer) {
      tape.record({}, {store}, {1.0 * checked(from), 1.0 * checked(to)}, [](const Site& site) {
        return ggml_cpy(site.context, view_pages(site, site.in[0], site.whole(0), 1),
                        view_pages(site, site.in[0], site.whole(1), 1));
      });
    }
  }
}

Tensor PagedCache::attend(Tape& tape, int layer, const Tensor& q, const Tensor& sinks,
                          std::span<const CacheRead> sequences) const {
  // ggml's attention takes no page table. It runs over the whole range of the pages in use, unless they
  // lie so far apart that a copy of them is cheaper, and small.
  const std::set<int> used = pages_read(sequences);
  std::vector<int> pages(used.begin(), used.end());
  const int first = checked(pages.empty() ? -1 : pages.front());
  const int range = checked(pages.back()) + 1 - first;
  Tensor gathered;
  // Keys and values come out as float32, one after the other, and are kept as F16.
  constexpr std::size_t kCopyBytesPerValue = 8;
  const std::size_t copy_bytes =
      kCopyBytesPerValue * pages.size() * kKvBlockSize * heads_.key_heads * padded_;
  if (range <= 2 * std::ssize(pages) || copy_bytes > kLargestPageCopy) {
    pages.resize(range);
    std::iota(pages.begin(), pages.end(), first);
  } else {
    std::vector<int> slots(pages.size() * kKvBlockSize);
    for (int i = 0; i < std::ssize(slots); ++i)
      slots[i] = pages[i / kKvBlockSize] * kKvBlockSize + i % kKvBlockSize;
    gathered = tape.indices(std::move(slots));
  }
  const Tensor mask = mask_of(tape, sequences, pages, q.rows);
  tape.count_work(2.0 * mask.rows * mask.columns * q.columns);
  const Tensor queries = widen_heads(tape, q, heads_.size, heads_.query_heads, padded_);
  return tape.record({q.rows, q.columns},
                     {queries, layers_[layer][0], layers_[layer][1], mask, sinks, gathered},
                     {1.0 * heads_.size, 1.0 * padded_, 1.0 * first}, build_cached_attention);
}

}  // namespace fovea::ggml
