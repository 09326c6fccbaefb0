#pragma once

#include <optional>

#include "documents/folder/input.h"
#include "documents/folder/journal.h"
#include "documents/folder/naming.h"

namespace fovea::documents {

/// An input's place in an output folder that other files of its name may have been read into.
struct Claim {
  OutputNames names;
  std::optional<Journal> journal;  ///< locked; nothing while another run has it
};

/// A journal belongs to the file at one path, and follows that file if it moves unchanged. Other files get
/// `names` with ~2, ~3 and so on. Where a.md is another document's, a.png gets a.png.md.
Claim claim_names(const OutputNames& names, Format format, const Input& input, const OpenedInput& opened);

}  // namespace fovea::documents
