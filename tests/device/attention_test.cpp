#include <algorithm>
#include <cmath>

#include "device/levels.h"
#include "device/reference.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

// Values are rounded by 0.29 of 4095 steps that reach about three deviations (2e-4), weights by 0.29 of 2000
// (1.5e-4), and scores of deviation 2 move by about 1.5e-4. Twice their root sum square.
constexpr double kAttentionError = 6e-4;
// A key of 512 is rounded by 0.29 of 2000 steps and each half of its query by 0.29 of 2900, so scores move
// by 3.5e-4.
constexpr double kWideHeadError = 8.6e-4;

class AttentionOp : public AtEachLevel {
 protected:
  void make_inputs(int rows, const HeadShape& heads) {
    heads_ = heads;
    q_ = random_rows(rows, heads.query_heads * heads.size, 2);
    k_ = random_rows(rows, heads.key_heads * heads.size);
    v_ = random_rows(rows, heads.value_heads * heads.size);
  }

  /// Feeds the rows to layer 1 of `cache` in chunks, on scattered blocks.
  Rows run_cached(Device& device, KvCache& cache, std::span<const Visible> visible, int chunk) {
    const std::vector<int> blocks{4, 0, 2};
    Rows out{q_.width};
    for (int first = 0; first < q_.count(); first += chunk) {
      const int rows = std::min(chunk, q_.count() - first);
      const auto upload = [&](const Rows& x) { return device.upload(view_of(x).slice_rows(first, rows)); };
      const CacheWrite write{blocks, first, rows};
      const CacheRead read{blocks, visible.subspan(first, rows)};
      device.write_cache(cache, 1, upload(k_), upload(v_), {&write, 1});
      const Rows got = device.read(device.cached_attention(cache, 1, upload(q_), sinks_, {&read, 1}));
      out.values.insert(out.values.end(), got.values.begin(), got.values.end());
    }
    return out;
  }

  Rows run_cached(int threads, std::span<const Visible> visible, int chunk) {
    const auto device = make_device(threads);
    KvCache cache = device->make_cache(2, heads_);
    return run_cached(*device, cache, visible, chunk);
  }

  std::vector<Visible> causal(int window) const {
    std::vector<Visible> visible;
    for (int row = 0; row < q_.count(); ++row) visible.push_back({std::max(0, row - window + 1), row});
    return visible;
  }

  HeadShape heads_;
  Rows q_;
  Rows k_;
  Rows v_;
  Tensor sinks_;
};

TEST_P(AttentionOp, SpansSeeOnlyTheirOwnKeys) {
  const std::vector<AttentionSpan> spans{{1, 1}, {261, 259}, {33, 7}};
  std::vector<Visible> visible;
  for (const AttentionSpan& span : spans) {
    const int first = static_cast<int>(visible.size());
    visible.insert(visible.end(), span.rows, {first, first + span.keys - 1});
  }
  const auto device = make_device();
  for (const int size : {18, 64, 72, 96, 256, 272, 512}) {
    make_inputs(static_cast<int>(visible.size()), {2, 2, 2, size});
    const Tensor got = device->attention(device->upload(view_of(q_)), device->upload(view_of(k_)),
                                         device->upload(view_of(v_)), heads_, spans);
    EXPECT_LT(worst_row_error(device->read(got), plain_attention(q_, k_, v_, heads_, visible)),
              size > 256 ? kWideHeadError : kAttentionError)
        << size;
  }
}

TEST_P(AttentionOp, UnderFastATowersScoresAreInt8) {
  // Each side is rounded by 0.29 of 25 steps, so scores of deviation 2.1 move by 3.5e-2. Twice that, as
  // above.
  constexpr double kByteScoreError = 7e-2;
  precision_ = Precision::fast;
  const AttentionSpan span{300, 291};
  const std::vector<Visible> visible(span.rows, {0, span.keys - 1});
  for (const int size : {64, 72, 128}) {
    make_inputs(span.rows, {2, 2, 2, size});
    for (int row = 0; row < span.rows; ++row) k_.values[row * k_.width + 5] += 3;
    const auto attend = [&](int threads) {
      const auto device = make_device(threads);
      const auto upload = [&](const Rows& x) { return device->upload(view_of(x)); };
      return device->read(device->attention(upload(q_), upload(k_), upload(v_), heads_, {&span, 1}));
    };
    const Rows got = attend(1);
    const double error = worst_row_error(got, plain_attention(q_, k_, v_, heads_, visible));
    const bool is_int8 = size != 72 && kernels().int8_sums != cpu::Int8Sums::none;
    EXPECT_LT(error, is_int8 ? kByteScoreError : kAttentionError) << size;
    EXPECT_EQ(error > kAttentionError, is_int8) << size;
    EXPECT_EQ(attend(3).values, got.values) << size;
  }
}

TEST_P(AttentionOp, CausalWindowedAndBidirectionalRowsMatchTheDefinition) {
  make_inputs(531, {6, 2, 1, 24});
  std::vector<Visible> with_span = causal(531);
  std::fill(with_span.begin() + 20, with_span.begin() + 300, Visible{0, 299});
  for (const std::vector<Visible>& visible : {causal(531), causal(101), with_span}) {
    EXPECT_LT(worst_row_error(run_cached(3, visible, 531), plain_attention(q_, k_, v_, heads_, visible)),
              kAttentionError);
  }
}

TEST_P(AttentionOp, ChunksAndThreadsDoNotChangeABit) {
  for (const auto& [heads, window] :
       {std::pair(HeadShape{8, 4, 2, 24}, 531), {{8, 4, 2, 24}, 101}, {{2, 1, 1, 512}, 531}}) {
    make_inputs(531, heads);
    const Rows whole = run_cached(1, causal(window), 531);
    for (const int chunk : {1, 3, 7, 37, 256})
      EXPECT_EQ(run_cached(2, causal(window), chunk).values, whole.values) << chunk;
    for (const int chunk : {23, 256})
      EXPECT_EQ(run_cached(16, causal(window), chunk).values, whole.values) << chunk;
  }
}

// Bytes are rounded by 0.29 of 127 steps that reach about 2.5 deviations (6e-3). A key's error counts twice,
// for queries of deviation 2. Twice the root sum square.
constexpr double kByteKeyError = 2.4e-2;
constexpr double kByteValueError = 1.2e-2;

TEST_P(AttentionOp, AnEightBitCacheIsSmallerAndCloseAndIndependentOfChunks) {
  const std::size_t full_block = make_device()->make_cache(1, {4, 2, 2, 64}).block_bytes;
  cache_bits_ = {8, 8};
  EXPECT_LT(make_device()->make_cache(1, {4, 2, 2, 64}).block_bytes, 0.55 * full_block);
  for (const auto& [bits, size] :
       {std::pair(CacheBits{8, 8}, 64), {{8, 16}, 96}, {{16, 8}, 18}, {{8, 8}, 18}, {{8, 8}, 512}}) {
    cache_bits_ = bits;
    make_inputs(290, {4, 2, 1, size});
    const Rows whole = run_cached(1, causal(290), 290);
    EXPECT_LT(worst_row_error(whole, plain_attention(q_, k_, v_, heads_, causal(290))),
              std::hypot(bits.keys == 8 ? kByteKeyError : 0, bits.values == 8 ? kByteValueError : 0))
        << size;
    for (const int chunk : {1, 7}) EXPECT_EQ(run_cached(2, causal(290), chunk).values, whole.values);
  }
}

TEST_P(AttentionOp, ASinkIsOneMoreScoreWithNoValue) {
  make_inputs(300, {2, 2, 1, 16});
  // With zero queries every key scores 0, so n keys and a sink s leave n / (n + e^s) of the plain result.
  std::ranges::fill(q_.values, 0.0F);
  const Rows sinks{2, {-1, 5}};
  sinks_ = make_device()->upload(view_of(sinks));
  Rows expected = plain_attention(q_, k_, v_, heads_, causal(300));
  for (int i = 0; i < std::ssize(expected.values); ++i) {
    const int keys = i / q_.width + 1;
    expected.values[i] /= 1 + std::exp(sinks.values[i / 16 % 2]) / static_cast<float>(keys);
  }
  EXPECT_LT(worst_row_error(run_cached(2, causal(300), 299), expected), kAttentionError);
}

TEST_P(AttentionOp, ABlockForgetsItsLastUser) {
  const auto device = make_device();
  make_inputs(40, {1, 1, 1, 16});
  const Rows fresh = run_cached(1, causal(40), 1);
  KvCache cache = device->make_cache(2, heads_);
  const Rows values = std::exchange(v_, Rows{v_.width, std::vector<float>(v_.values.size(), NAN)});
  run_cached(*device, cache, causal(40), 40);
  v_ = values;
  EXPECT_EQ(run_cached(*device, cache, causal(40), 1).values, fresh.values);
}

TEST_P(AttentionOp, AKeyThatIsNotFiniteShowsInTheRowsThatSeeIt) {
  constexpr int kSpoiled = 250;
  constexpr int kWindow = 20;
  make_inputs(300, {1, 1, 1, 16});
  for (const float bad : {NAN, INFINITY}) {
    k_.values[kSpoiled * k_.width] = bad;
    for (const int chunk : {1, 300}) {
      const Rows got = run_cached(1, causal(kWindow), chunk);
      for (int row = 0; row < got.count(); ++row)
        EXPECT_EQ(std::isnan(got.row(row)[0]), row >= kSpoiled && row < kSpoiled + kWindow) << row;
    }
  }
}

TEST_P(AttentionOp, RefusesHeadsThatItCannotRun) {
  EXPECT_THAT([&] { make_device()->make_cache(1, {1, 1, 1, 258}); }, fails_with("at most 256"));
  EXPECT_THAT(
      [&] {
        make_device()->make_cache(1, {3, 2, 2, 64});
      },
      fails_with("3 query heads cannot share 2"));
}

FOVEA_AT_EACH_LEVEL(AttentionOp);

}  // namespace
}  // namespace fovea::test
