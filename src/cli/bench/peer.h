#pragma once

#include <string>

#include "cli/bench/results.h"

namespace fovea::cli {

/// What every side is asked in one run.
struct Question {
  std::string png;  ///< empty for a model that reads only text
  std::string text;
  int tokens = 0;
};

/// Asks for a word or two, so that a wrong URL fails before any long run.
void check_peer(const std::string& url);

/// Times a running llama-server. Its first token is the wall time less its own figure for generation, so that
/// decoding and resampling count as they do for fovea.
Sample time_peer(const std::string& url, const Question& question);

}  // namespace fovea::cli
