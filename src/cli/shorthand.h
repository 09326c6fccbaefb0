#pragma once

#include "cli/options.h"

// Arguments whose meaning depends on the files that exist. Every function here throws UsageError.

namespace fovea::cli {

/// Sorts the bare arguments into attachments and the question, and picks a default model that reads them.
void expand_shorthand(RunCommand& run);
void expand_shorthand(ChatCommand& chat);

/// Tells an --output that names a file from one that names a folder.
void expand_shorthand(OcrCommand& ocr);

}  // namespace fovea::cli
