#include "nn/weight_loader.h"

#include <vector>

#include "base/error.h"
#include "checkpoint/rewritten_weights.h"

namespace fovea {

WeightLoader WeightLoader::under_any(std::initializer_list<const char*> prefixes,
                                     const std::string& probe) const {
  for (const char* prefix : prefixes) {
    if (under(prefix).has(probe)) return under(prefix);
  }
  return under(*prefixes.begin());
}

int WeightLoader::size(const std::string& name, std::size_t dimension) const {
  const Shape shape = weights_.shape(prefix_ + name);
  if (dimension >= shape.size() || shape[dimension] < 1 || shape[dimension] > 1 << 24) {
    fail("tensor {}{} has a wrong shape", prefix_, name);
  }
  return static_cast<int>(shape[dimension]);
}

TensorView WeightLoader::view(const std::string& name, const Shape& shape) const {
  TensorView values = weights_.get(prefix_ + name, shape);
  if (deltas_ != nullptr && deltas_->contains(prefix_ + name)) values.deltas = deltas_->at(prefix_ + name);
  for (const WeightDelta& delta : values.deltas) {
    delta.module->is_read = true;
    delta.module->is_in_encoder = part_.kind == ModelPart::Kind::images;
  }
  return values;
}

Matrix WeightLoader::pack(std::span<const TensorView> parts) const {
  return packer_->pack(sink(), parts, tolerance_);
}

Tensor WeightLoader::tensor(const std::string& name, const Shape& shape) const {
  const TensorView values = view(name, shape);
  Tensor uploaded = sink().upload(values);
  values.release_pages();
  return uploaded;
}

Matrix WeightLoader::pack_tied(TensorView& table) const {
  Matrix matrix = pack(table);
  table.deltas.clear();  // they are the head's
  if (RowReader reader = sink().row_reader(matrix, table.type))
    table = {.type = table.type, .rows = table.rows, .columns = table.columns, .reader = std::move(reader)};
  return matrix;
}

Matrix WeightLoader::pack_columns(const TensorView& rows, const std::function<int(int)>& source_of) const {
  std::vector<int> sources(rows.columns);
  for (int column = 0; column < rows.columns; ++column) sources[column] = source_of(column);
  // Columns cannot move within quantised blocks.
  TensorView widened = TensorView::copy_of(rows.without_deltas().to_floats(), rows.rows);
  widened.deltas = rows.deltas;
  return pack(reordered_columns(widened, sources));
}

Linear WeightLoader::stacked_linear(std::initializer_list<StackedPart> parts, int inputs, Bias bias) const {
  std::vector<TensorView> weights;
  std::vector<float> biases;
  for (const StackedPart& part : parts) {
    weights.push_back(view(part.name + ".weight", {part.outputs, inputs}));
    if (bias == Bias::no) continue;
    const std::vector<float> values = view(part.name + ".bias", {part.outputs}).to_floats();
    biases.insert(biases.end(), values.begin(), values.end());
  }
  Linear layer{pack(weights)};
  if (bias == Bias::yes)
    layer.bias = sink().upload(TensorView::of_floats(biases.data(), 1, layer.weight.outputs));
  return layer;
}

Mlp WeightLoader::gated_mlp(int width, int hidden_width, Activation activation, Bias bias) const {
  return {linear("gate_proj", hidden_width, width, bias), linear("up_proj", hidden_width, width, bias),
          linear("down_proj", width, hidden_width, bias), activation};
}

Experts WeightLoader::experts(int count, int active, int width, int hidden_width,
                              Activation activation) const {
  if (active > count || width % 16 != 0 || hidden_width % 16 != 0)
    fail("{} of {} experts of {} x {} are not supported; both sizes must be multiples of 16", active, count,
         hidden_width, width);
  const auto stack = [&](const char* name, int outputs, int inputs) {
    return Linear{for_experts().pack(weights_.get_stack(prefix_ + name, {count, outputs, inputs}))};
  };
  return {.stacked = {stack("gate_proj", hidden_width, width), stack("up_proj", hidden_width, width),
                      stack("down_proj", width, hidden_width), activation},
          .count = count,
          .active = active};
}

Norm WeightLoader::norm(const std::string& name, int width, Norm::Kind kind, float epsilon) const {
  return {.kind = kind,
          .epsilon = epsilon,
          .weight = tensor(name + ".weight", {width}),
          .bias = kind == Norm::Kind::layer ? tensor(name + ".bias", {width}) : Tensor{}};
}

Norm WeightLoader::rms_norm(const std::string& name, int width, float epsilon, float offset,
                            float scale) const {
  Rows weight{width, view(name + ".weight", {width}).to_floats()};
  for (float& value : weight.values) value = scale * (offset + value);
  return {.epsilon = epsilon, .weight = sink().upload(view_of(weight))};
}

}  // namespace fovea
