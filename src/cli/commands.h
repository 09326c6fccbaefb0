#pragma once

#include "cli/options.h"

// One file each. A command that returns has succeeded.

namespace fovea::cli {

void execute(const RunCommand& run);
void execute(const ChatCommand& chat);
void execute(const OcrCommand& ocr);
void execute(const InspectCommand& inspect);
void execute(const PullCommand& pull);
void execute(const ConvertCommand& convert);
void execute(const BenchCommand& bench);
void execute(const ServeCommand& serve);

}  // namespace fovea::cli
