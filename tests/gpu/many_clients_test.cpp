// Sequences that share a GPU's KV cache neither pay for each other nor spoil each other.

#include <ggml.h>

#include <bit>
#include <numeric>

#include "device/ggml/attention_plan.h"
#include "gpu/gpu_ops.h"
#include "gpu/spy.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using GpuClients = GpuOps;

constexpr HeadShape kClientHeads{2, 1, 1, 64};

/// A sequence whose last tokens are the queries.
struct Client {
  std::vector<int> blocks;
  int length = 0;
  int queries = 1;
};

void fill_cache(Operands& make, KvCache& cache, const Client& client, std::optional<float> value = {}) {
  const auto rows = [&] {
    Rows values = make.rows(client.length, kClientHeads.size);
    if (value) std::ranges::fill(values.values, *value);
    return make.device.upload(view_of(values));
  };
  const Tensor k = rows();
  make.device.write_cache(cache, 0, k, rows(), std::array{CacheWrite{client.blocks, 0, client.length}});
  make.device.finish();
}

Tensor attend_as(Operands& make, const KvCache& cache, const std::vector<Client>& clients) {
  std::vector<std::vector<Visible>> visible(clients.size());
  std::vector<CacheRead> reads;
  int rows = 0;
  for (const auto& [blocks, length, queries] : clients) {
    std::vector<Visible>& own = visible[reads.size()];
    for (int token = length - queries; token < length; ++token) own.push_back({0, token});
    reads.push_back({blocks, own});
    rows += queries;
  }
  const Tensor q = make.tensor(rows, kClientHeads.query_heads * kClientHeads.size);
  return make.device.cached_attention(cache, 0, q, {}, reads);
}

auto step_for(std::vector<Client> clients) {
  return [=](Operands& make, Device&) {
    KvCache cache = make.cache(1, kClientHeads);
    for (const Client& client : clients) fill_cache(make, cache, client);
    return attend_as(make, cache, clients);
  };
}

TEST_F(GpuClients, AStepAttendsToTheBlocksThatItsSequencesHold) {
  const auto blocks_attended = [&](const std::vector<Client>& clients) {
    std::int64_t slots = 0;
    Spy spy;
    spy.on_graph = [&](ggml_cgraph* graph) {
      for (int i = 0; i < ggml_graph_n_nodes(graph); ++i) {
        const ggml_tensor* node = ggml_graph_node(graph, i);
        if (node->op == GGML_OP_FLASH_ATTN_EXT) slots += ggml_nelements(node->src[3]);
      }
    };
    EXPECT_LT(difference(step_for(clients)), kAttentionError);
    return slots / kKvBlockSize;
  };
  EXPECT_EQ(blocks_attended({{{0}, 9}, {{1}, 200}, {{2}, 30}}), 3);
  EXPECT_EQ(blocks_attended({{{11}, 9}, {{0}, 200}, {{5}, 30}}), 3);
  EXPECT_EQ(blocks_attended({{{11, 0}, 300}}), 2);
  // The short ones are not padded to the long one's length.
  EXPECT_EQ(blocks_attended({{{7}, 9}, {{10, 0, 4}, 520}, {{2}, 30}}), 5);
}

TEST_F(GpuClients, DecodeTokensAndPrefillsOfAnyLengthShareAPass) {
  const auto work = step_for({{{3}, 5}, {{9, 1}, 260, 6}, {{4, 11}, 257}, {{0}, 40, 6}, {{5, 6, 7}, 513, 2}});
  EXPECT_LT(difference(work), kAttentionError);
}

TEST(GpuClientPlan, ItsWorkIsWithinTwiceTheBlocksHeldAndItsShapeIgnoresTheOrder) {
  std::mt19937 random(1);
  std::vector<int> pool(20000);
  std::iota(pool.begin(), pool.end(), 0);
  std::ranges::shuffle(pool, random);
  std::vector<Visible> visible(64);
  std::vector<CacheRead> reads;
  int held = 0;
  for (Visible& own : visible) {
    const int blocks = 1 + static_cast<int>(random() % (1U << random() % 8));
    own.last = blocks * kKvBlockSize - 1;
    reads.push_back({std::span(pool).subspan(held, blocks), {&own, 1}});
    held += blocks;
  }
  for (const bool takes_slot_lists : {false, true}) {
    const ggml::AttentionAbilities abilities{takes_slot_lists, false, 128};
    const ggml::AttentionPlan plan(reads, abilities);
    int attended = 0;
    for (const ggml::AttentionGroup& group : plan.groups) {
      attended += group.rows() * group.width;
      EXPECT_TRUE(takes_slot_lists || std::ssize(group.blocks) <= abilities.most_gathered_blocks);
    }
    EXPECT_GE(attended, held);
    EXPECT_LE(attended, 2 * held);
    std::ranges::shuffle(reads, random);
    EXPECT_EQ(ggml::AttentionPlan(reads, abilities).shape(), plan.shape());
  }
}

// 1e6 is finite, but not in F16.
constexpr std::array kPoisons{NAN, 1e6F};

TEST_F(GpuClients, ANeighboursNanOrOverflowIsNotRead) {
  const Client sound{{2, 4}, 300};
  const Client spoilt{{3}, 200};
  for (const float poison : kPoisons) {
    for (const std::vector<Client>& batch : {std::vector{sound}, {sound, spoilt}}) {
      const auto work = [&](Operands& make, Device& device) {
        KvCache cache = make.cache(1, kClientHeads);
        fill_cache(make, cache, sound);
        fill_cache(make, cache, spoilt, poison);
        return select_rows(device, attend_as(make, cache, batch), std::array{RowRef{0, 0}});
      };
      EXPECT_LT(difference(work), kAttentionError) << poison << " " << batch.size();
    }
  }
}

TEST_F(GpuClients, ASequenceGoesOnFromBeforeAnothersNanOrOverflow) {
  for (const float poison : kPoisons) {
    for (const int block : {3, 5}) {  // in the same block, or in a copy
      const auto work = [&](Operands& make, Device& device) {
        KvCache cache = make.cache(1, kClientHeads);
        fill_cache(make, cache, {{3}, 60}, poison);
        const auto write = [&](int into, int first, int rows, std::optional<float> value) {
          Rows values = make.rows(rows, kClientHeads.size);
          if (value) std::ranges::fill(values.values, *value);
          const Tensor x = device.upload(view_of(values));
          const std::array table{into};
          device.write_cache(cache, 0, x, x, std::array{CacheWrite{table, first, rows}});
          device.finish();
        };
        write(3, 0, 20, {});
        write(3, 20, 30, poison);
        if (block != 3) device.copy_block(cache, 3, block);
        write(block, 20, 1, {});
        return attend_as(make, cache, {{{block}, 21}});
      };
      EXPECT_LT(difference(work), kAttentionError) << poison << " " << block;
    }
  }
}

/// A model in which the embedding of a tilde starts with a NaN.
class GpuSpoiltToken : public testing::Test {
 protected:
  Model load_spoilt() {
    std::filesystem::copy(std::string(FOVEA_TINY_MODELS) + "/smolvlm", folder_.path());
    std::string row;
    for (const float value : cpu_.embed(tilde_).values) {
      const auto bytes = std::bit_cast<std::array<char, 4>>(value);
      row.append(bytes.begin() + 2, bytes.end());  // as BF16
    }
    std::ifstream file(folder_.path() / "model.safetensors", std::ios::binary);
    std::string weights(std::istreambuf_iterator<char>(file), {});
    folder_.write("model.safetensors", weights.replace(weights.find(row), 2, "\xC0\x7F"));
    ModelOptions options{.context = 1024, .offloads_images = false};
    options.device = tested_gpu().name;
    return Model::load(folder_.path().string(), options);
  }

  /// Returns how many of its tokens were cached.
  int check_answer(const Prompt& prompt) {
    const Trace got = trace(gpu_, prompt, 1);
    const auto as_row = [](const Trace& answer) {
      return Rows{static_cast<int>(answer.logits[0].size()), answer.logits[0]};
    };
    EXPECT_LT(worst_row_error(as_row(got), as_row(trace(cpu_, prompt, 1))), kModelError);
    return got.completion.cached_tokens;
  }

  TemporaryFolder folder_;
  Model cpu_ = load_on_cpu("smolvlm");
  std::vector<TokenId> tilde_ = cpu_.tokenize("~", false);
  Model gpu_ = load_spoilt();
};

TEST_F(GpuSpoiltToken, InAPromptNeverEntersThePrefixCache) {
  EXPECT_THAT([&] { trace(gpu_, ask({"One two ~ three"}), 0); }, fails_with("not finite"));
  EXPECT_EQ(gpu_.stats().prefix_cache_bytes, 0);
  EXPECT_EQ(check_answer(ask({"One two four"})), 0);
  EXPECT_THAT([&] { trace(gpu_, ask({"One two ~ three"})); }, fails_with("not finite"));
  EXPECT_GT(check_answer(ask({"One two five"})), 4);
}

TEST_F(GpuSpoiltToken, InAnAnswerLeavesNothingInThePrefixCache) {
  EXPECT_THAT([&] { dictate(gpu_, "a~b"); }, fails_with("not finite"));
  EXPECT_EQ(gpu_.stats().prefix_cache_bytes, 0);
  EXPECT_EQ(check_answer(ask({"Hello"})), 0);
}

}  // namespace
}  // namespace fovea::test
