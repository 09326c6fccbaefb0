#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/types/model_info.h"
#include "models/family.h"
#include "tokenizer/gguf_vocabulary.h"

namespace fovea {

struct Checkpoint;

/// A caller's own check of a checkpoint whose weights are not downloaded yet, and have placeholder values.
using HeaderCheck = std::function<void(const Checkpoint&)>;

/// A model's files, as a folder or as a GGUF pair that stands for one.
struct Checkpoint {
  /// A folder from the Hub has only its settings so far, so that what is not supported costs no download.
  static Checkpoint open(const std::string& name, const ModelOptions& options, const HeaderCheck& check = {});
  static Checkpoint open_folder(const std::string& name, const DownloadOptions& options);

  /// Downloads the rest, if need be and if the headers show nothing that is not supported.
  void open_weights(const std::string& name, const DownloadOptions& options,
                    const std::string& chat_template = {}, const HeaderCheck& check = {});

  /// Opens the folder's safetensors files, in the form in which the family loads them.
  void open_tensors(const FileStore& files = {});

  /// Once only. For a folder from the Hub, after open_weights.
  Tokenizer take_tokenizer();

  const Family* family = nullptr;
  ModelFolder folder;
  std::shared_ptr<const Weights> weights;
  std::optional<GgufVocabulary> vocabulary;  ///< in place of the folder's tokenizer
  bool may_take_projector = false;           ///< it is a GGUF text file alone, and may be a vision model's
  std::vector<std::string> warnings;
  std::string stored_name;  ///< a GGUF file's `general.name`
};

/// Fails with the reason why a model without a tiler cannot be given an image.
[[noreturn]] void refuse_images(std::string_view model, bool may_take_projector);

}  // namespace fovea
