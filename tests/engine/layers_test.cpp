// A decoder whose layers differ in their mixer, head shape, kind of state and device.

#include <cmath>
#include <future>

#include "engine/generation.h"
#include "engine/tiny.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

/// Adds a decaying sum of the earlier tokens to each. As in any recurrent layer, that cannot be rewound.
class DecayingSum final : public Mixer {
 public:
  StateSpec state() const override { return {.kind = StateSpec::Kind::recurrent, .recurrent_bytes = 1024}; }
  const Linear& input_projection() const override { return none_; }
  const Linear& output_projection() const override { return none_; }

  Tensor forward(const LayerStep& step, const Tensor& x) const override {
    Rows rows = step.device.read(x);
    float* value = rows.values.data();
    for (BatchSequence& sequence : step.batch.sequences) {
      Rows sum = sequence.recurrent.empty() ? Rows{rows.width, std::vector<float>(rows.width)}
                                            : step.device.read(sequence.recurrent[step.layer]);
      for (int tokens = 1; tokens <= std::ssize(sequence.layout); ++tokens) {
        for (float& each : sum.values) {
          each = 0.99F * each + 0.1F * *value;
          *value++ += each;
        }
        if (sequence.snapshots.contains(tokens))
          sequence.snapshots[tokens][step.layer] = step.device.upload(view_of(sum));
      }
    }
    return step.wanted.empty() ? Tensor()
                               : step.wanted.select(step.device, step.device.upload(view_of(rows)));
  }

 private:
  Linear none_;
};

Linear wavy_linear(Device& device, int outputs, int inputs) {
  Rows weight{inputs};
  for (int i = 0; i < outputs * inputs; ++i)
    weight.values.push_back(std::sin(static_cast<float>(std::int64_t{i} * i % 9973)) /
                            std::sqrt(static_cast<float>(inputs)));
  return {device.pack(std::array{view_of(weight)})};
}

/// The tiny Llama, and then a recurrent layer, wider heads on a second device, and a layer that shares their
/// KV cache.
class HybridModel {
 public:
  explicit HybridModel(const ModelOptions& options = {}) : engine_(load(options), options) {}

  Trace answer(const std::string& text, int tokens, GenerationOptions options = {}) {
    const Prompt prompt{.messages = {{"user", {text}}}, .raw = true};
    Trace result;
    options.max_tokens = tokens;
    options.ignore_stop_tokens = true;
    // A cycle that is sometimes broken, so that some drafts are accepted and others rejected.
    options.choose_token = [&](std::span<const float> logits) {
      result.logits.emplace_back(logits.begin(), logits.end());
      const int count = static_cast<int>(result.logits.size());
      return count % 23 == 0 ? 100 + count % 50 : 70 + count % 5;
    };
    result.completion = generate(engine_, prompt, plan_prompt(engine_.model, prompt), 1, options).front();
    return result;
  }

  ModelStats stats() const { return engine_.stats(); }

 private:
  LoadedModel load(const ModelOptions& options) {
    LoadedModel model = load_model(FOVEA_TINY_MODELS "/llama-text", options);
    second_device_ = open_cpu(model.pool);
    Device& second = *second_device_;
    std::vector<DecoderLayer>& layers = model.network.decoder.layers;
    const FeedForward feed_forward = layers.front().feed_forward;
    const int width = model.info.embedding_width;
    const auto attention = [&](int qkv_heads) {
      return Attention{.heads = {2, 1, 1, kHeadSize},
                       .input_norm = {.epsilon = 1e-6F},
                       .qkv = wavy_linear(second, qkv_heads * kHeadSize, width),
                       .output = wavy_linear(second, width, 2 * kHeadSize)};
    };
    layers.push_back({std::make_shared<DecayingSum>(), feed_forward, model.device.get()});
    const int source = static_cast<int>(layers.size());
    layers.push_back({std::make_shared<PagedAttention>(attention(4)), feed_forward, &second});
    layers.push_back({std::make_shared<PagedAttention>(attention(2), source), feed_forward, &second});
    model.make_caches();
    return model;
  }

  static constexpr int kHeadSize = 256;
  std::unique_ptr<Device> second_device_;
  Engine engine_;
};

class HybridLayers : public testing::Test {
 protected:
  static Trace alone(const std::string& text, int tokens) {
    return HybridModel().answer(text, tokens, {.use_cache = false, .speculate = false});
  }

  const std::string text_ = std::string(300, '\1') + std::string(150, '\2');
};

TEST_F(HybridLayers, GiveTheSameBitsInAnyChunks) {
  EXPECT_EQ(HybridModel({.batch_rows = 7}).answer(text_, 4).logits, alone(text_, 4).logits);
}

TEST_F(HybridLayers, RollBackRejectedDrafts) {
  const Trace speculated = HybridModel().answer(text_, 120);
  EXPECT_EQ(speculated.logits, alone(text_, 120).logits);
  EXPECT_GT(speculated.completion.drafts.accepted, 10);
  EXPECT_GT(speculated.completion.drafts.drafted, speculated.completion.drafts.accepted);
}

TEST_F(HybridLayers, ResumeFromThePrefixCacheOnlyAtASnapshot) {
  HybridModel model({.batch_rows = 100});
  const int length = model.answer(text_, 3).completion.prompt_tokens;
  for (const auto& [text, cached] : {std::pair{text_ + "\3\3", length},
                                     {text_.substr(0, 350) + "\3", 300},
                                     {text_.substr(0, 50) + "\3", 0}}) {
    const Trace resumed = model.answer(text, 3);
    EXPECT_EQ(resumed.completion.cached_tokens, cached);
    EXPECT_EQ(resumed.logits, alone(text, 3).logits);
  }
}

TEST_F(HybridLayers, SurvivePreemption) {
  HybridModel model({.context = 1024, .kv_tokens = 1024});
  const std::string other(450, '\3');
  std::future<Trace> second;
  std::promise<void> has_started;
  std::once_flag once;
  const auto announce = [&](const Delta&) { std::call_once(once, [&] { has_started.set_value(); }); };
  // The first waits until the second runs too. Each then outgrows its half of the blocks.
  const auto start_second = [&](const Delta&) {
    if (second.valid()) return;
    second = std::async(std::launch::async, [&] { return model.answer(other, 200, {.on_delta = announce}); });
    has_started.get_future().wait();
  };
  EXPECT_EQ(model.answer(text_, 200, {.on_delta = start_second}).logits, alone(text_, 200).logits);
  EXPECT_EQ(second.get().logits, alone(other, 200).logits);
  EXPECT_GT(model.stats().preemptions, 0);
}

}  // namespace
}  // namespace fovea::test
