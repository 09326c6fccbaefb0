// fovea_gguf_sampler IN TENSOR OUT copies a file's keys, and writes one of its tensors in every type that
// fovea encodes, each followed by the values that fovea decodes from it.

#include "checkpoint/gguf/file.h"
#include "quant/block_encoding.h"

int main(int argc, char** argv) {
  using namespace fovea;
  using enum DataType;
  if (argc != 4) return 2;
  const gguf::File in = gguf::open(argv[1]);
  const Shape shape = in.tensors->shape(argv[2]);
  const TensorView values = in.tensors->get(argv[2], shape);
  std::vector<gguf::OutputTensor> tensors;
  for (const DataType type : {f32, f16, bf16, q8_0, q5_0, q5_1, q4_k, q5_k, q6_k}) {
    const std::string name(info_of(type).name);
    tensors.push_back({name, shape, type, [=] { return values; }});
    tensors.push_back({name + ".values", shape, f32, [=] { return converted(values, type, nullptr); }});
  }
  StagedFile out(argv[3]);
  gguf::write(out, in.metadata, tensors, {});
  out.publish();
}
