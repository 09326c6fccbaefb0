#include "pdf/poppler_errors.h"

#include <Error.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace fovea::pdf {
namespace {

/// These errors occur in sloppy files that every viewer shows completely. If one does lose content, as an
/// unknown font tag can, poppler reports that separately.
constexpr std::string_view kHarmlessStarts[] = {
    "Bad annotation destination",
    "Bad named destination",
    "Couldn't find ToUnicode",
    "DID NOT find",
    "Embedded font file may be invalid",
    "ExtGState '",
    "Found state under last state guard",
    "Invalid XRef entry",
    "Invalid blend mode",
    "Marked Content '",
    "Mask entry should be an integer but it's a real",
    "Missing 'endstream'",
    "No current point in closepath",
    "No display font for",
    "No path in",
    "Restoring state when no valid states",
    "There's a form with more",
    "Unexpected MC Type",
    "Unknown font tag",
    "Unknown operator 'endstream'",
    "Warning:",
    "insufficient arguments for Marked Content",
    "xref num",
};

std::string first_error;

void note_poppler_error(ErrorCategory category, Goffset /*position*/, const char* text) {
  constexpr std::size_t kLongest = 120;
  const std::string_view message = text;
  const auto starts = [&](std::string_view start) { return message.starts_with(start); };
  if (!first_error.empty() || category == errSyntaxWarning || std::ranges::any_of(kHarmlessStarts, starts))
    return;
  first_error = message.substr(0, kLongest);
}

}  // namespace

void listen_to_poppler() {
  setErrorCallback(note_poppler_error);
}

std::string take_poppler_error() {
  return std::exchange(first_error, {});
}

void fail_as_damaged(const std::string& cause) {
  throw RenderFailure(cause.empty() ? "the PDF is damaged" : "the PDF is damaged (" + cause + ")");
}

}  // namespace fovea::pdf
