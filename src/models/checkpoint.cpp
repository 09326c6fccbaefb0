#include "models/checkpoint.h"

#include "base/error.h"
#include "checkpoint/fp8_weights.h"
#include "checkpoint/rewritten_weights.h"
#include "checkpoint/stacked_experts.h"
#include "models/folder_tokenizer.h"
#include "models/gguf/reader.h"
#include "models/support.h"

namespace fovea {

Checkpoint Checkpoint::open(const std::string& name, const ModelOptions& options, const HeaderCheck& check) {
  const std::optional<GgufPaths> paths =
      find_gguf(name, options, support_check(options.chat_template, check));
  return paths ? gguf::read_pair(*paths, gguf::open_pair(*paths)) : open_folder(name, options.download);
}

Checkpoint Checkpoint::open_folder(const std::string& name, const DownloadOptions& options) {
  ModelFolder settings = find_folder(name, ModelFiles::configuration, options);
  return {&find_family(settings), std::move(settings)};
}

void Checkpoint::open_weights(const std::string& name, const DownloadOptions& options,
                              const std::string& chat_template, const HeaderCheck& check) {
  if (weights) return;
  folder = find_folder(name, ModelFiles::all, options, support_check(chat_template, check));
  open_tensors();
}

void Checkpoint::open_tensors(const FileStore& files) {
  const std::optional<Fp8Format> fp8 = read_fp8_format(folder.config("config.json"));
  weights = with_stacked_experts(fp8 ? open_fp8_safetensors(folder.path(), *fp8, files)
                                     : open_safetensors(folder.path(), files));
  if (family->tensor_rewrites != nullptr)
    weights = with_rewrites(weights, family->tensor_rewrites(folder.config("config.json")));
}

Tokenizer Checkpoint::take_tokenizer() {
  if (vocabulary)
    return tokenizer_from_gguf(std::move(*vocabulary), folder.path().string(), family->split_pattern);
  return read_tokenizer(folder, family->split_pattern);
}

void refuse_images(std::string_view model, bool may_take_projector) {
  if (!may_take_projector) fail("{} reads only text, not images", model);
  fail({remedy::set(Setting::projector)}, "{} reads only text, as no projector is loaded", model);
}

}  // namespace fovea
