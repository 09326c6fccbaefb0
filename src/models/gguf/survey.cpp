#include "models/gguf/survey.h"

namespace fovea::gguf {
namespace {

/// Gives matrices their sizes, and keeps no value.
class SizingSink final : public WeightSink {
 public:
  Matrix pack(std::span<const TensorView> parts) override {
    Matrix matrix{.inputs = parts.front().columns};
    for (const TensorView& part : parts) matrix.outputs += part.rows;
    return matrix;
  }

  Tensor upload(const TensorView&) override { return {}; }
};

class WatchedWeights final : public Weights {
 public:
  WatchedWeights(const Weights& source, std::map<std::string, Shape>& taken)
      : source_(source), taken_(taken) {}

  bool has(const std::string& name) const override { return source_.has(name); }
  std::vector<std::string> names() const override { return source_.names(); }
  Shape shape(const std::string& name) const override { return source_.shape(name); }

  TensorView get(const std::string& name, const Shape& expected) const override {
    taken_[name] = expected;
    return source_.get(name, expected);
  }

  /// Only the sizes, since a real stack may have to be transposed.
  std::vector<TensorView> get_stack(const std::string& name, const Shape& expected) const override {
    if (source_.shape(name) != expected) return source_.get_stack(name, expected);  // for its error
    taken_[name] = expected;
    return std::vector(expected[0], TensorView{.rows = static_cast<int>(expected[1]),
                                               .columns = static_cast<int>(expected[2])});
  }

 private:
  const Weights& source_;
  std::map<std::string, Shape>& taken_;
};

}  // namespace

NetworkSurvey survey(const Checkpoint& checkpoint) {
  NetworkSurvey result;
  SizingSink sink;
  const WatchedWeights weights(*checkpoint.weights, result.tensors);
  const WeightLoader loader([&](const ModelPart&) -> WeightSink& { return sink; }, weights);
  result.decoder = checkpoint.family->load_network(checkpoint.folder, loader).decoder;
  return result;
}

}  // namespace fovea::gguf
