#include <fstream>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/gguf/format.h"

namespace fovea::gguf {
namespace {

/// The `split.` keys of one part of a split file.
struct SplitKeys {
  explicit SplitKeys(const Metadata& metadata)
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
std::string split_stem(const std::string& path, const SplitKeys& split) {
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

void add_later_parts(FileHeader& whole, const std::string& first, const SplitKeys& split,
                     const FileStore& files) {
  const std::string stem = split_stem(first, split);
  for (int index = 1; index < split.parts; ++index) {
    const std::string path = stem + split.suffix(index);
    if (!files.has(path))
      fail("{} is missing; it is part {} of {} of the model", path, index + 1, split.parts);
    FileHeader part = read_header(files.open(path));
    const SplitKeys own(part.metadata);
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
  std::string start(kMagic.size(), '\0');
  if (is_file(path)) std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

File open(const std::filesystem::path& path, const FileStore& files) {
  FileHeader whole = read_header(files.open(path));
  if (const SplitKeys split(whole.metadata); split.parts > 1)
    add_later_parts(whole, path.string(), split, files);
  return {std::move(whole.metadata),
          make_weights(path.string(), std::move(whole.tensors), WeightsFormat::gguf)};
}

}  // namespace fovea::gguf
