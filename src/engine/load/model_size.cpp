#include "engine/load/model_size.h"

#include <algorithm>
#include <climits>
#include <map>

#include "engine/load/memory_plan.h"
#include "nn/table_cache.h"

namespace fovea {
namespace {

/// Placeholders in place of the values, which a checkpoint may have to reorder or quantise first.
class HeaderWeights final : public Weights {
 public:
  explicit HeaderWeights(const Weights& source) : source_(source) {}

  bool has(const std::string& name) const override { return source_.has(name); }
  std::vector<std::string> names() const override { return source_.names(); }
  Shape shape(const std::string& name) const override { return source_.shape(name); }

  TensorView get(const std::string& name, const Shape& expected) const override {
    const DataType stored = source_.type(name);
    const double values = values_of(expected);
    const double rows = expected.size() > 1 ? static_cast<double>(expected.front()) : 1;
    const bool is_sound = values > 0 && values == values_of(shape(name)) &&
                          std::max(rows, values / rows) <= INT_MAX &&
                          static_cast<int>(values / rows) % info_of(stored).block_values == 0;
    if (!is_sound) return source_.get(name, expected);  // for its error
    return TensorView::placeholder(stored, static_cast<int>(rows), static_cast<int>(values / rows));
  }

 private:
  const Weights& source_;
};

/// Adds up the weights of one part, and keeps none.
struct CountingSink final : WeightSink {
  explicit CountingSink(Precision cpu_precision) : precision(cpu_precision) {}

  Matrix pack(std::span<const TensorView> parts) override {
    Matrix matrix{.inputs = parts.front().columns};
    for (const TensorView& part : parts) {
      const double values = static_cast<double>(part.rows) * part.columns;
      size.on_gpu += values * packed_bytes_on_gpu(part.type);
      size.on_cpu += values * packed_bytes_on_cpu(part.type, precision);
      matrix.outputs += part.rows;
    }
    if (!is_quantized(parts.front().type))
      size.widened = std::max(size.widened, sizeof(float) * matrix.elements());
    return matrix;
  }

  Matrix pack_with_tolerance(std::span<const TensorView> parts, Tolerance tolerance) override {
    Matrix matrix = pack(parts);
    if (tolerance == Tolerance::high) widest_tower_layer = std::max(widest_tower_layer, matrix.outputs);
    return matrix;
  }

  Tensor upload(const TensorView& values) override {
    const double bytes = static_cast<double>(sizeof(float)) * values.rows * values.columns;
    size.on_gpu += bytes;
    size.on_cpu += bytes;
    return {};
  }

  Precision precision;
  WeightSize size;
  int widest_tower_layer = 0;
};

double tower_activation_bytes(const ImagePlan& plan, int widest_layer) {
  constexpr double kPatchPixels = 14 * 14;  // the smallest in use
  constexpr double kLayersAlive = 4;
  double pixels = 0;
  for (const Rect& tile : plan.tiles) pixels += static_cast<double>(tile.width) * tile.height;
  // Small images share a pass.
  return kLayersAlive * sizeof(float) * widest_layer * std::clamp(2e6, pixels, 4 * pixels) / kPatchPixels;
}

}  // namespace

ModelSize measure_model(const Checkpoint& checkpoint, const Weights& weights, const ModelOptions& options,
                        const WeightDeltas* deltas) {
  std::map<std::pair<ModelPart::Kind, int>, CountingSink> sinks;
  const auto sink_of = [&](const ModelPart& part) -> CountingSink& {
    return sinks.try_emplace({part.kind, part.layer}, options.precision).first->second;
  };
  const Family& family = *checkpoint.family;
  const HeaderWeights headers(weights);
  const Decoder decoder =
      family.load_network(checkpoint.folder, WeightLoader(sink_of, headers, deltas)).decoder;

  const CountingSink& tower = sink_of({ModelPart::Kind::images});
  ModelSize size{.tower = tower.size,
                 .embedding_bytes = embedding_bytes(weights, *checkpoint.weights),
                 .trained_context = decoder.trained_context};
  const auto add_layer = [&](int index, const DecoderLayer* layer) {
    LayerSize& added = size.layers.emplace_back();
    added.dense = sink_of({ModelPart::Kind::layer, index}).size;
    added.experts = sink_of({ModelPart::Kind::experts, index}).size;
    if (layer == nullptr) return;
    added.state = layer->mixer->state();
    if (const auto& moe = layer->feed_forward.moe)
      added.active_share = 1.0 * moe->experts.active / moe->experts.count;
  };
  for (int i = 0; i < std::ssize(decoder.layers); ++i) add_layer(i, &decoder.layers[i]);
  add_layer(ModelPart::kOutputLayer, decoder.mtp ? &decoder.mtp->layer : nullptr);

  // A GPU keeps about three times the activations of the CPU, whose kernels are fused, and three copies of
  // the logits of 32 tokens.
  size.pass_bytes = sizeof(float) * (3 * decoder.activations_per_token() * options.batch_rows +
                                     96.0 * decoder.vocabulary_size());
  if (family.load_tiler == nullptr) return size;
  const ImagePlan plan = family.load_tiler(checkpoint.folder)->largest_plan(options.image_limits);
  size.tower_pass_bytes = tower_activation_bytes(plan, tower.widest_tower_layer) +
                          static_cast<double>(options.tile_cache_bytes + TableCache::kMostBytes);
  size.image_token_bytes = static_cast<double>(sizeof(float)) * decoder.image_row_width();
  return size;
}

}  // namespace fovea
