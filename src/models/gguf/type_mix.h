#pragma once

// Which type each tensor gets in a file of a given kind.

#include "models/checkpoint.h"
#include "models/gguf/tensor_names.h"

namespace fovea::gguf {

/// How GGUF files hold this checkpoint's model.
ModelLayout layout_of(const Checkpoint& checkpoint);

struct FileType {
  std::string_view name;  ///< as in file names
  DataType type;          ///< of most matrices
  std::uint32_t number;   ///< for `general.file_type`

  /// `text` is in either case. `what` names the setting in the error.
  static FileType parse(std::string_view text, std::string_view what, bool only_quantized = false);

  /// A projector is Q8_0 at the narrowest.
  FileType of_projector() const;
};

/// llama.cpp's choices, for one model.
class TypeMix {
 public:
  TypeMix(FileType file_type, const Checkpoint& checkpoint);

  const ModelLayout& layout() const { return layout_; }

  /// Nothing for a tensor that no file would hold.
  std::optional<Placement> place(const std::string& name) const {
    return place_tensor(layout_, config_, name);
  }

  DataType type_of(const Placement& placement, const Shape& shape) const;

 private:
  DataType four_bit_type(const std::string& stored) const;

  FileType file_type_;
  ModelLayout layout_;
  Config config_;
  int layers_ = 0;
  bool has_output_ = false;
};

/// The checkpoint's tensors in the types that a converted file would have. Each is converted when asked for,
/// and one that is narrower already stays as it is.
std::shared_ptr<const Weights> quantized_weights(const Checkpoint& checkpoint, FileType file_type,
                                                 std::shared_ptr<ThreadPool> pool);

}  // namespace fovea::gguf
