#pragma once

// Reading PDFs, scans and photos of pages as text. A Document renders pages, a Reader turns each into blocks,
// and a Writer formats them. A ReadingJob does all three for many files, and resumes from a journal.

#include "fovea/documents/batch_job.h"
#include "fovea/documents/document.h"
#include "fovea/documents/job.h"
#include "fovea/documents/loop_guard.h"
#include "fovea/documents/page.h"
#include "fovea/documents/pdf_writer.h"
#include "fovea/documents/pipeline.h"
#include "fovea/documents/questions.h"
#include "fovea/documents/reader.h"
#include "fovea/documents/writer.h"
