#pragma once

#include <span>
#include <stop_token>

#include "cli/options.h"
#include "fovea/documents/job.h"

// The steps of a divided run. Names depend on all the inputs and the summary on all the outcomes, so `list`
// and `report` run once.

namespace fovea::cli {

/// Prints a line for each input of a prepared job.
void list_documents(std::span<const documents::JobInput> inputs, const std::stop_token& stop);

/// Loads the model and prints an empty line. Then reads the documents of each batch on standard input, and
/// prints their lines with the outcomes. A batch ends in an empty line, and so does its answer.
void read_listed(const OcrCommand& ocr);

/// Prints the summary of the outcomes on standard input, as an undivided run would. Fails unless each
/// document has one.
void report_listed();

}  // namespace fovea::cli
