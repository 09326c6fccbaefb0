#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "models/checkpoint.h"

// Finds out whether a model was trained to read documents, and by which of the families' conventions.

namespace fovea {

/// `options` with the convention that the model's names show, if it names none, and with the limit on image
/// tokens that the convention's pages need, if it has none. Fails on an unknown convention.
ModelOptions with_ocr_defaults(ModelOptions options, const Checkpoint& files, const std::string& name);

/// The convention of that name or, for an empty one, the family's own.
std::optional<OcrConvention> find_ocr_convention(std::string_view name, const Family& family,
                                                 const std::function<bool(std::string_view)>& has_token);

}  // namespace fovea
