#pragma once

#include <optional>

#include "documents/folder/input.h"
#include "documents/folder/journal.h"
#include "documents/folder/naming.h"

namespace fovea::documents {

/// The output names and the journal that an input gets, in a folder that may hold the outputs of equally
/// named files.
struct ClaimedNames {
  OutputNames names;
  std::optional<Journal> journal;  ///< locked; empty while another job holds the lock
};

/// A journal belongs to the file at one path, and follows that file if it moves unchanged. Other files get
/// `names` with ~2, ~3 and so on. Where a.md is another document's, a.png gets a.png.md.
ClaimedNames claim_names(const OutputNames& names, Format format, const JobInput& input,
                         const OpenedInput& opened);

}  // namespace fovea::documents
