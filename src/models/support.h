#pragma once

#include "checkpoint/file_store.h"
#include "models/checkpoint.h"

namespace fovea {

/// The check fails if the settings, the tokenizer or the headers of a folder or a GGUF pair show that fovea
/// cannot run it. Damage to a header is left for the checksum or the load to find. `chat_template` is
/// ModelOptions::chat_template.
DownloadCheck support_check(std::string chat_template, HeaderCheck check = {});

}  // namespace fovea
