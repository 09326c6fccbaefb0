#pragma once

#include "pdf/pdf_file.h"

// This folder writes searchable PDFs with qpdf. `plan` reads what fovea asks for. A page is either the
// source's own or a `picture_page`. `old_text` keeps its words from being found twice, and `invisible_text`
// lays them out in a `glyphless_font`.

namespace fovea::pdf {

// Both append the PDF to kPlanFile, and throw RenderFailure.

void write_searchable_copy(PdfFile& file);
void write_searchable_pictures();

}  // namespace fovea::pdf
