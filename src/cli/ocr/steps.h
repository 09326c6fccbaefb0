#pragma once

#include <span>
#include <stop_token>

#include "cli/options.h"
#include "documents/folder/input.h"

// The steps of a divided run. Names depend on all the inputs and the summary on all the outcomes, so `list`
// and `report` run once.

namespace fovea::cli {

/// Makes the output folder, and prints a line for each input.
void list_documents(const OcrCommand& ocr, std::span<const documents::Input> inputs,
                    const std::stop_token& stop);

/// Loads the model and prints an empty line. Then reads the documents of each batch on standard input, and
/// prints their lines with the outcomes. A batch ends in an empty line, and so does its answer.
void read_listed(const OcrCommand& ocr);

/// Ends as an undivided run would, from the outcomes on standard input. Fails unless each document has one.
void report_listed();

}  // namespace fovea::cli
