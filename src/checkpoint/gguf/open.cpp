#include <fmt/format.h>

#include <cstdio>
#include <span>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/gguf/format.h"
#include "checkpoint/gguf/part.h"
#include "checkpoint/mapped_weights.h"

namespace fovea::gguf {
namespace {

/// ggml drops leading dimensions of 1, and converters add trailing ones to biases.
Shape without_outer_ones(std::span<const std::int64_t> shape) {
  while (!shape.empty() && shape.front() == 1) shape = shape.subspan(1);
  while (!shape.empty() && shape.back() == 1) shape = shape.first(shape.size() - 1);
  return {shape.begin(), shape.end()};
}

class Tensors final : public MappedWeights<Tensor> {
 public:
  using MappedWeights::MappedWeights;

  TensorView get(const std::string& name, const Shape& expected) const override {
    const Tensor& tensor = find(name);
    const TensorView view = view_as(name, tensor.type, expected);
    if (without_outer_ones(tensor.shape) != without_outer_ones(expected) ||
        view.columns % info_of(view.type).block_values != 0) {
      fail("{}: tensor {} has shape [{}], but the metadata implies [{}]", source_, name,
           fmt::join(tensor.shape, ", "), fmt::join(expected, ", "));
    }
    return view;
  }
};

/// What a file says of its place among the parts.
struct Split {
  explicit Split(const Metadata& metadata)
      : index(metadata.get("split.no", 0)),
        parts(metadata.get("split.count", 1)),
        tensors(metadata.get("split.tensors.count", 0)) {
    if (parts > 1 && (index < 0 || index >= parts)) metadata.reject("split.no", "must be below split.count");
  }

  std::string suffix(int part_index) const {
    return fmt::format("-{:05}-of-{:05}.gguf", part_index + 1, parts);
  }

  int index;
  int parts;  ///< 0 in a file that was merged from parts
  int tensors;
};

/// The path up to its part number. Fails unless it is the first part's.
std::string split_stem(const std::string& path, const Split& split) {
  const std::string suffix = split.suffix(split.index);
  if (!path.ends_with(suffix)) {
    fail("{} is part {} of {}, so its name must end in {}; loading starts from the part that ends in {}",
         path, split.index + 1, split.parts, suffix, split.suffix(0));
  }
  std::string stem = path.substr(0, path.size() - suffix.size());
  if (split.index != 0) {
    fail("{} is part {} of {}; name the first part, {}", path, split.index + 1, split.parts,
         stem + split.suffix(0));
  }
  return stem;
}

void add_later_parts(Part& whole, const std::string& first, const Split& split, const FileStore& files) {
  const std::string stem = split_stem(first, split);
  for (int index = 1; index < split.parts; ++index) {
    const std::string path = stem + split.suffix(index);
    if (!files.has(path))
      fail("{} is missing; it is part {} of {} of the model", path, index + 1, split.parts);
    Part part = read_part(files.open(path));
    const Split own(part.metadata);
    if (own.parts != split.parts || own.tensors != split.tensors) {
      fail("{} is not a part of the same model as {}; download it again", path, first);
    }
    if (own.index != index) fail("{} holds part {}, not part {}", path, own.index + 1, index + 1);
    whole.tensors.merge(part.tensors);
    if (!part.tensors.empty()) {
      fail("{} repeats tensor {} of an earlier part", path, printable(part.tensors.begin()->first));
    }
  }
  if (std::ssize(whole.tensors) != split.tensors) {
    fail("{}: its {} parts hold {} tensors, not {}; they may come from different splits", first, split.parts,
         whole.tensors.size(), split.tensors);
  }
}

}  // namespace

bool is_gguf(const std::filesystem::path& path) {
  std::FILE* file = is_file(path) ? std::fopen(path.c_str(), "rbe") : nullptr;
  if (file == nullptr) return false;
  std::string start(kMagic.size(), '\0');
  start.resize(std::fread(start.data(), 1, start.size(), file));
  std::fclose(file);
  return start == kMagic;
}

File open(const std::filesystem::path& path, const FileStore& files) {
  Part whole = read_part(files.open(path));
  if (const Split split(whole.metadata); split.parts > 1) add_later_parts(whole, path.string(), split, files);
  return {std::move(whole.metadata), std::make_shared<Tensors>(path.string(), std::move(whole.tensors))};
}

}  // namespace fovea::gguf
