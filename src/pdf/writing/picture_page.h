#pragma once

#include <qpdf/QPDF.hh>

#include "pdf/writing/plan.h"

namespace fovea::pdf {

/// Appends a page that the planned picture fills. Its bytes are read only when the PDF is written.
QPDFObjectHandle add_picture_page(QPDF& pdf, const PlannedPage& planned);

}  // namespace fovea::pdf
