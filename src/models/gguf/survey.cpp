#include "models/gguf/survey.h"

namespace fovea::gguf {
namespace {

/// Gives matrices their sizes, and computes nothing.
class SizingDevice final : public Device {
 public:
  std::string description() const override { return "sizes only"; }

  Matrix pack(std::span<const TensorView> parts) override {
    Matrix matrix{.inputs = parts.front().columns};
    for (const TensorView& part : parts) matrix.outputs += part.rows;
    return matrix;
  }

  KvCache make_cache(int, const HeadShape&) override { return {}; }
  void reserve_working_memory(std::size_t) override {}
  Tensor upload(const TensorView&) override { return {}; }
  Rows read(const Tensor&) override { return {}; }
  Tensor commit(const Tensor&) override { return {}; }
  Tensor patchify(std::span<const Tile* const>, const Patching&) override { return {}; }
  Tensor gather_rows(std::span<const Tensor>, std::span<const RowRef>) override { return {}; }
  Tensor reshape(const Tensor&, int) override { return {}; }
  Tensor columns(const Tensor&, int, int) override { return {}; }
  Tensor average_rows(const Tensor&, int) override { return {}; }
  Tensor add(const Tensor&, const Tensor&) override { return {}; }
  Tensor linear(const Tensor&, const Linear&, const Additions&) override { return {}; }
  Tensor mlp(const Tensor&, const Mlp&, const Additions&) override { return {}; }
  Tensor norm(const Tensor&, const Norm&) override { return {}; }
  Tensor rope(const Tensor&, int, const Rotation&) override { return {}; }
  Tensor attention(const Tensor&, const Tensor&, const Tensor&, const HeadShape&,
                   std::span<const AttentionSpan>) override {
    return {};
  }
  void write_cache(KvCache&, int, const Tensor&, const Tensor&, std::span<const CacheWrite>) override {}
  void copy_page(KvCache&, int, int) override {}
  Tensor cached_attention(const KvCache&, int, const Tensor&, const Tensor&,
                          std::span<const CacheRead>) override {
    return {};
  }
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

 private:
  const Weights& source_;
  std::map<std::string, Shape>& taken_;
};

}  // namespace

Survey survey(const Checkpoint& checkpoint) {
  Survey result;
  SizingDevice device;
  const WatchedWeights weights(*checkpoint.weights, result.tensors);
  result.decoder =
      checkpoint.family->load_network(checkpoint.folder, WeightLoader(device, device, weights)).decoder;
  return result;
}

}  // namespace fovea::gguf
