#pragma once

#include <map>
#include <optional>
#include <string>

#include "checkpoint/rewritten_weights.h"
#include "models/checkpoint.h"
#include "models/gguf/layout.h"

namespace fovea {

/// The tensor of a checkpoint that a module of an adapter changes.
struct AdapterTarget {
  std::string name;
  bool is_looked_up = false;  ///< it is the token embeddings, and not an LM head that is tied to them
  const TensorRewrite* rewrite = nullptr;  ///< that PEFT's tensors need to fit it
  int paired_head_size = 0;  ///< if set, a GGUF adapter's rows are as Change::pair_rows has them
};

/// Finds a checkpoint's tensors under the names that adapters have for them.
class BaseTensors {
 public:
  explicit BaseTensors(const Checkpoint& checkpoint);

  /// By its name in any version of transformers.
  std::optional<AdapterTarget> find_for_peft(const std::string& name) const;
  /// By llama.cpp's name.
  std::optional<AdapterTarget> find_for_gguf(const std::string& name) const;

  /// Fails unless it is this model's in a GGUF file.
  void require_architecture(const std::string& architecture) const;
  /// Whether a tensor that is not there may be of a part that is left out, such as an audio encoder.
  bool may_be_left_out(const std::string& name) const;

  const Weights& weights() const { return *checkpoint_.weights; }

 private:
  std::optional<std::string> name_in_checkpoint(const std::string& name) const;
  std::optional<AdapterTarget> tied_head() const;
  std::string embeddings() const;

  const Checkpoint& checkpoint_;
  gguf::ModelLayout layout_;
  Config config_;
  std::vector<TensorRewrite> rewrites_;
  std::multimap<std::string, std::string> by_bare_name_;
  std::map<std::string, std::string> by_gguf_name_;
};

}  // namespace fovea
