#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "documents/folder/disk.h"
#include "fovea/documents/job.h"
#include "fovea/io.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

/// Hashes the file's size and evenly spaced samples, which cover all of a small file.
std::string sampled_digest(const fs::path& path) {
  constexpr std::size_t kSamples = 256;
  constexpr std::size_t kSampleBytes = 4096;
  const NamedFile file = open_to_read(path);
  const std::size_t size = file.size();
  Hasher digest;
  digest.add(std::to_string(size));
  for (std::size_t offset = 0; offset < size; offset += std::max(kSampleBytes, size / kSamples)) {
    digest.add(file.read(offset, kSampleBytes));
  }
  return digest.finish();
}

template <typename Wanted>
std::string digests_in(const fs::path& folder, const Wanted& is_wanted) {
  std::string lines;
  for (const std::string& name : names_in(folder)) {
    std::error_code absent;
    if (is_wanted(name) && fs::is_regular_file(folder / name, absent)) {
      lines += fmt::format("{} {}\n", name, sampled_digest(folder / name));
    }
  }
  return lines;
}

std::string checkpoint_digests(const fs::path& folder) {
  const bool has_tokenizer = is_present(folder / "tokenizer.json");
  return digests_in(folder, [&](const std::string& name) {
    if (name == "vocab.json" || name == "merges.txt" || name == "added_tokens.json") return !has_tokenizer;
    constexpr std::array kEndings = {".safetensors", "config.json",    "template.json",
                                     ".jinja",       "tokenizer.json", "tekken.json"};
    return std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
  });
}

/// Hashes all of a GGUF model's shards and, with `finds_projector`, the projectors next to it.
std::string gguf_digests(const fs::path& file, bool finds_projector) {
  const std::string first = file.filename();
  const std::string start = first.substr(0, first.rfind("00001-of-"));
  return digests_in(fs::absolute(file).parent_path(), [&](const std::string& name) {
    const bool is_part = name.starts_with(start) && name.size() == first.size();
    return is_part || (finds_projector && name.find("mmproj") != std::string::npos);
  });
}

/// Also of those that are off, since a reader's or a question's scales may turn them on.
std::string adapter_digests(const ModelOptions& options) {
  std::string lines;
  for (const Adapter& adapter : options.adapters) {
    const fs::path path = pull_adapter(adapter.source, options.download);
    lines += fmt::format("adapter {}\n{}\n", options.applies_adapters ? adapter.scale : 0,
                         fs::is_directory(path) ? checkpoint_digests(path) : sampled_digest(path));
  }
  return lines;
}

}  // namespace

ModelIdentity model_identity(const std::string& name, const ModelOptions& options) {
  std::error_code absent;
  const fs::path local = fs::canonical(name, absent);
  const fs::path path = pull(name, options);
  const bool finds_projector =
      options.finds_projector && options.projector.empty() && !fs::is_regular_file(local, absent);
  std::string model = fmt::format(
      "model {}\nquantize {}\ncontext {}\nimage tokens {} {}\nprojector {}\n{}",
      local.empty() ? name : local.filename().string(), options.quantize, options.context,
      options.image_limits.min_tokens.value_or(0), options.image_limits.max_tokens.value_or(0),
      fs::is_regular_file(options.projector, absent) ? sampled_digest(options.projector) : options.projector,
      fs::is_directory(path) ? checkpoint_digests(path) : gguf_digests(path, finds_projector));
  model += adapter_digests(options);
  if (!options.chat_template.empty()) model += fmt::format("template {}\n", digest_of(options.chat_template));
  if (!options.rope_scaling.empty() || options.rope_scale != 0 || options.yarn_original_context != 0)
    model += fmt::format("rope {} {} {}\n", options.rope_scaling, options.rope_scale,
                         options.yarn_original_context);
  if (!options.ocr_convention.empty()) model += fmt::format("convention {}\n", options.ocr_convention);
  return {model, fmt::format("precision {}\ncache bits {} {}\n",
                             options.precision == Precision::exact ? "exact" : "fast",
                             options.cache_bits.keys, options.cache_bits.values)};
}

}  // namespace fovea::documents
