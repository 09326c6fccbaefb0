// The nodes of a decode step: how many there are, and whether back ends can fuse them.

#include <ggml.h>
#include <gtest/gtest.h>

#include <map>

#include "gpu/gpu_support.h"
#include "gpu/spy.h"

namespace fovea::test {
namespace {

// llama.cpp's nodes in all layers of a decode step. Each tiny checkpoint was written with
// `fovea convert -t f16` and served by llama-server (commit f5e6915, `-fa on`), with a preloaded
// ggml_backend_graph_compute_async that listed the nodes. They are counted as in layer_nodes(), less the
// empty ones and those that only pick the rows of the outputs. The OCR models' are from the converter's
// files, as GGML_SCHED_DEBUG=2 lists their nodes. Ministral 3 is held to the count of mistral3.
const std::map<std::string, int> kLlamaCppNodes{
    {"docling", 57},      {"gemma3", 196},     {"gemma3-text", 112}, {"gemma4", 305},
    {"gemma4-moe", 242},  {"llama-text", 38},  {"mistral-text", 38}, {"mistral3", 38},
    {"phi3-text", 34},    {"phi3v", 34},       {"phi4mm", 34},       {"phi4mm-mlp-outliers", 34},
    {"pixtral", 38},      {"qwen2-text", 44},  {"qwen25vl", 44},     {"qwen3-text", 46},
    {"qwen35", 131},      {"qwen35-moe", 214}, {"qwen3vl", 95},      {"qwen3vl-moe", 77},
    {"smolvlm", 38},      {"smolvlm2", 38},    {"glm-ocr", 88},      {"lightonocr", 46},
    {"paddleocr-vl", 38}, {"ministral3", 38}};

struct Node {
  ggml_op op;
  std::array<int, 2> sources;  ///< how many nodes before it they come, or 0 for a leaf
  bool has_wide_indices;
  bool is_multi_axis_rope;
};

/// The nodes of a decode step of this many sequences.
std::vector<Node> step_of(Model& model, int sequences = 1) {
  std::vector<Sequence> states;
  for (int i = 0; i < sequences; ++i) states.push_back(model.new_sequence());
  std::vector<BatchItem> batch;
  for (Sequence& state : states) batch.push_back({&state, {{std::vector<TokenId>{70}}}});

  std::vector<Node> nodes;
  Spy spy;
  spy.on_graph = [&](ggml_cgraph* graph) {
    std::map<const ggml_tensor*, int> places;
    for (int i = 0; i < ggml_graph_n_nodes(graph); ++i) {
      const ggml_tensor* node = ggml_graph_node(graph, i);
      const auto distance = [&](int source) {
        return places.contains(node->src[source]) ? i - places[node->src[source]] : 0;
      };
      nodes.push_back({node->op,
                       {distance(0), distance(1)},
                       node->src[1] != nullptr && node->src[1]->type == GGML_TYPE_I64,
                       node->op == GGML_OP_ROPE && node->op_params[2] != GGML_ROPE_TYPE_NEOX});
      places[node] = i;
    }
  };
  model.forward(batch);
  return nodes;
}

/// From the first norm up to the one that the LM head reads, without views. An MTP layer comes after that.
std::vector<ggml_op> layer_nodes(const std::vector<Node>& nodes) {
  constexpr std::array kViews{GGML_OP_VIEW, GGML_OP_RESHAPE, GGML_OP_PERMUTE, GGML_OP_TRANSPOSE};
  auto last = std::ranges::find(nodes.rbegin(), nodes.rend(), GGML_OP_MUL_MAT, &Node::op).base() - 1;
  last -= last->sources[1];
  while (last->op != GGML_OP_RMS_NORM && last->sources[0] > 0) last -= last->sources[0];
  EXPECT_EQ(last->op, GGML_OP_RMS_NORM);
  std::vector<ggml_op> ops;
  for (auto node = std::ranges::find(nodes, GGML_OP_RMS_NORM, &Node::op); node < last; ++node) {
    if (std::ranges::count(kViews, node->op) == 0) ops.push_back(node->op);
  }
  return ops;
}

Model load_decoder_on_gpu(const std::string& kind, const std::string& quantize = "") {
  ModelOptions options{.context = 512, .offloads_images = false};
  options.quantize = quantize;
  return load_on_gpu(kind, options);
}

using GpuNodes = testing::TestWithParam<std::string>;

TEST_P(GpuNodes, AreNoMoreThanLlamaCpps) {
  if (GetParam() == "falcon") return SUCCEED() << "llama.cpp does not run Falcon-OCR";
  Model model = load_decoder_on_gpu(GetParam());
  const auto count = static_cast<int>(layer_nodes(step_of(model)).size());
  RecordProperty("nodes", count);
  EXPECT_GT(count, 0);
  EXPECT_LE(count, kLlamaCppNodes.at(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(, GpuNodes, kinds_in({"families", "vision_variants"}), kind_as_name);

TEST(GpuGraph, MatricesOfMixedTypesAreNotJoined) {
  Model uniform = load_decoder_on_gpu("smolvlm");
  Model mixed = load_decoder_on_gpu("smolvlm", "q4_k_m");
  const std::vector<ggml_op> ops = layer_nodes(step_of(mixed));
  EXPECT_GT(ops.size(), layer_nodes(step_of(uniform)).size());
  EXPECT_LE(std::ssize(ops), kLlamaCppNodes.at("smolvlm"));
  EXPECT_EQ(std::ranges::count(ops, GGML_OP_CONCAT), 0);
}

/// The runs of adjacent nodes with these ops, each of which reads the one before it.
int chains(std::span<const Node> nodes, const std::vector<ggml_op>& ops) {
  int count = 0;
  for (; nodes.size() >= ops.size(); nodes = nodes.subspan(1)) {
    const auto reads_previous = [](const Node& node) { return node.sources[0] == 1; };
    count += std::ranges::equal(nodes.first(ops.size()), ops, {}, &Node::op) &&
             std::ranges::all_of(nodes.subspan(1, ops.size() - 1), reads_previous);
  }
  return count;
}

// The conditions are those of ggml_cuda_can_fuse and ggml_vk_can_fuse.
TEST(GpuGraph, NodesComeInTheOrderThatBackEndsFuse) {
  constexpr int kLayers = 4;
  Model model = load_decoder_on_gpu("qwen3vl");
  const std::vector<Node> nodes = step_of(model);
  EXPECT_EQ(chains(nodes, {GGML_OP_RMS_NORM, GGML_OP_MUL}), 4 * kLayers + 1);
  EXPECT_EQ(chains(nodes, {GGML_OP_RMS_NORM, GGML_OP_MUL, GGML_OP_ROPE}), 2 * kLayers);
  EXPECT_EQ(chains(nodes, {GGML_OP_RMS_NORM, GGML_OP_MUL, GGML_OP_ROPE, GGML_OP_VIEW, GGML_OP_SET_ROWS}),
            kLayers);
  EXPECT_EQ(chains(nodes, {GGML_OP_MUL_MAT, GGML_OP_ADD}), 2 * kLayers);
  EXPECT_EQ(std::ranges::count(nodes, true, &Node::has_wide_indices), 2 * kLayers);
  EXPECT_EQ(std::ranges::count(nodes, true, &Node::is_multi_axis_rope), 0);
  const auto follows_gate_and_up = [](const Node& node) {
    return node.op == GGML_OP_GLU && node.sources == std::array{2, 1};
  };
  EXPECT_EQ(std::ranges::count_if(nodes, follows_gate_and_up), kLayers);
}

TEST(GpuGraph, ABatchCopiesNoHeads) {
  Model model = load_decoder_on_gpu("qwen3vl");
  const std::vector<ggml_op> ops = layer_nodes(step_of(model, 3));
  EXPECT_EQ(std::ranges::count(ops, GGML_OP_CONT), 0);
  EXPECT_LE(std::ssize(ops), kLlamaCppNodes.at("qwen3vl"));
}

}  // namespace
}  // namespace fovea::test
