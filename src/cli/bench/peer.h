#pragma once

#include <string>

#include "cli/bench/question.h"
#include "cli/bench/results.h"
#include "cli/options.h"

namespace fovea::cli {

/// Asks for a word or two, so that a wrong URL fails before any long run. The side has no samples yet.
Side greet_peer(const PeerAddress& address);

/// Times a running server. Its first token is the wall time less its own figure for generation, so that
/// decoding and resampling count as they do for fovea.
Sample time_peer(const std::string& url, const Question& question);

}  // namespace fovea::cli
