#pragma once

#include <PDFDoc.h>
#include <Page.h>

#include <cstdint>

namespace fovea::pdf {

/// Poppler does not lay out XFA forms. A static one also has its fields on ordinary pages.
enum class XfaForm : std::uint8_t { none_or_static, perhaps_dynamic, dynamic };

XfaForm xfa_form_of(PDFDoc& document);

/// Poppler draws a field that has no stored appearance in the form's fonts alone. This adds installed fonts
/// for the letters that those lack. Returns false if a value runs from right to left, which it draws
/// reversed.
bool prepare_fields(Page& page);

}  // namespace fovea::pdf
