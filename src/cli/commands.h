#pragma once

#include "cli/options.h"

// The command line. arguments.cpp parses the flags into one of the structs of options.h, and main.cpp passes
// that to its `execute`, each of which has a file. A command that returns has succeeded.

namespace fovea::cli {

void execute(const RunCommand& run);
void execute(const ChatCommand& chat);
void execute(const OcrCommand& ocr);
void execute(const BatchCommand& batch);
void execute(const InspectCommand& inspect);
void execute(const ListCommand& list);
void execute(const PullCommand& pull);
void execute(const ConvertCommand& convert);
void execute(const BenchCommand& bench);
void execute(const ServeCommand& serve);

}  // namespace fovea::cli
