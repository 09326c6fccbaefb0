#pragma once

#include <Page.h>
#include <qpdf/QPDFPageObjectHelper.hh>

#include <vector>

#include "pdf/writing/plan.h"

namespace fovea::pdf {

/// Returns the words that the page's own text lacks. `drawn` and `page` are the same page.
///
/// Text in the invisible render mode is an earlier OCR's, and is taken out of `page` if there are words to
/// replace it or if it repeats the visible text.
std::vector<PlannedWord> reconcile_with_old_text(Page& drawn, QPDFPageObjectHelper& page,
                                                 std::vector<PlannedWord> words);

}  // namespace fovea::pdf
