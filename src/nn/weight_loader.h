#pragma once

#include <functional>
#include <span>
#include <string>

#include "checkpoint/weights.h"
#include "device/device.h"
#include "nn/delta_packer.h"

namespace fovea {

enum class Bias : bool { no, yes };

/// Weights that go to a device together.
struct ModelPart {
  enum class Kind : std::uint8_t { layer, experts, images };
  /// The final norm, the LM head and any MTP layer.
  static constexpr int kOutputLayer = -1;

  Kind kind = Kind::layer;
  int layer = kOutputLayer;
};

using WeightSinks = std::function<WeightSink&(const ModelPart&)>;

/// Moves named tensors of known shapes from a checkpoint to a device, which at first is the output layer's.
/// Names are relative to a prefix. A view carries what adapters add to its tensor, and pack() takes that
/// along.
class WeightLoader {
 public:
  WeightLoader(WeightSinks sinks, const Weights& weights, const WeightDeltas* deltas = nullptr)
      : sinks_(std::move(sinks)), weights_(weights), deltas_(deltas) {}

  Tensor upload(const TensorView& values) const { return sink().upload(values); }

  // Each of these parts may run on another device than the rest.
  WeightLoader for_layer(int layer) const { return for_part({ModelPart::Kind::layer, layer}); }
  /// For what Experts holds, and not for its router.
  WeightLoader for_experts() const { return for_part({ModelPart::Kind::experts, part_.layer}); }
  /// For a tower, its projector and its separators.
  WeightLoader for_images() const { return for_part({ModelPart::Kind::images}).with(Tolerance::none); }

  WeightLoader with(Tolerance tolerance) const {
    WeightLoader loader = *this;
    loader.tolerance_ = tolerance;
    return loader;
  }

  WeightLoader under(const std::string& name) const {
    WeightLoader loader = *this;
    loader.prefix_ += name + ".";
    return loader;
  }
  WeightLoader under(const std::string& name, int index) const {
    return under(name + "." + std::to_string(index));
  }

  /// Under the first of `prefixes` that has the tensor `probe`, or else the very first, for the error's sake.
  WeightLoader under_any(std::initializer_list<const char*> prefixes, const std::string& probe) const;

  bool has(const std::string& name) const { return weights_.has(prefix_ + name); }
  /// One size of a tensor whose shape no configuration gives.
  int size(const std::string& name, std::size_t dimension) const;
  TensorView view(const std::string& name, const Shape& shape) const;

  Tensor tensor(const std::string& name, const Shape& shape) const;
  Matrix pack(std::span<const TensorView> parts) const;
  Matrix pack(const TensorView& rows) const { return pack({&rows, 1}); }

  /// For tied embeddings. If the matrix keeps their exact values, `table` reads them from it from then on, so
  /// that they are in memory only once.
  Matrix pack_tied(TensorView& table) const;

  /// Column i of the result is the stored column source_of(i).
  Matrix pack_columns(const TensorView& rows, const std::function<int(int)>& source_of) const;

  struct StackedPart {
    std::string name;
    int outputs;
  };

  /// NAME.weight and NAME.bias of several layers with the same input, as one layer.
  Linear stacked_linear(std::initializer_list<StackedPart> parts, int inputs, Bias bias) const;
  Linear linear(const std::string& name, int outputs, int inputs, Bias bias) const {
    return stacked_linear({{name, outputs}}, inputs, bias);
  }

  /// `gate_proj`, `up_proj` and `down_proj`.
  Mlp gated_mlp(int width, int hidden_width, Activation activation, Bias bias = Bias::no) const;

  /// `gate_proj`, `up_proj` and `down_proj`, as with_stacked_experts shows them.
  Experts experts(int count, int active, int width, int hidden_width, Activation activation) const;

  /// NAME.weight, and NAME.bias for a layer norm.
  Norm norm(const std::string& name, int width, Norm::Kind kind, float epsilon) const;

  /// An RMS norm that multiplies by scale * (offset + NAME.weight).
  Norm rms_norm(const std::string& name, int width, float epsilon, float offset, float scale = 1) const;

 private:
  WeightLoader for_part(const ModelPart& part) const {
    WeightLoader loader = *this;
    loader.part_ = part;
    return loader;
  }
  WeightSink& sink() const { return sinks_(part_); }

  WeightSinks sinks_;
  ModelPart part_;
  const Weights& weights_;
  const WeightDeltas* deltas_;
  std::shared_ptr<DeltaPacker> packer_ = std::make_shared<DeltaPacker>();
  std::string prefix_;
  Tolerance tolerance_ = Tolerance::low;
};

}  // namespace fovea
