#pragma once

#include <string>
#include <vector>
#include "cli/bench/results.h"
#include "cli/options.h"
#include "fovea/model.h"

namespace fovea::cli {

/// The prompt that fovea and each peer get in one run.
struct BenchPrompt {
  std::string system;             ///< may be empty
  std::vector<std::string> pngs;  ///< none for a model that reads only text
  std::string video;              ///< a file's contents, in place of pictures; may be empty
  std::string text;
  int tokens = 0;
  bool uses_cache = false;
};

Prompt prompt_of(const BenchPrompt& question);

/// Times this process's model, stage by stage, with speculation off.
RunTiming time_fovea(Model& model, const BenchPrompt& question);

/// A table of the jobs and tasks of each stage, with each task's shortest time in `runs` answers.
std::string task_report(Model& model, const BenchPrompt& question, int runs);

/// Asks for a word or two, so that a wrong URL fails before any long run. The result has no samples yet.
Contender greet_peer(const PeerAddress& address);

/// Times a running server. Its first token is the wall time less its own figure for generation, so that
/// decoding and resampling count as they do for fovea.
RunTiming time_peer(const std::string& url, const BenchPrompt& question);

}  // namespace fovea::cli
