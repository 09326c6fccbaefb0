#pragma once

#include <cstdint>
#include <string_view>

// fovea-pdf reads PDFs with poppler. It is a program of its own because poppler is under the GPL, and because
// a hostile file must not take fovea down. The two share only this header and base/child_limits.h.
//
//   fovea-pdf VERSION SECONDS BYTES [NAME=VALUE...]
//
// It opens one document, and forks a worker for each request, so that a page which crashes or hangs costs
// only itself. SECONDS of processor time and BYTES of address space limit each. Its environment is empty, and
// the pairs tell fontconfig where to look. It ends when the socket for requests is closed.

namespace fovea::pdf {

inline constexpr std::string_view kProtocolVersion = "--protocol=2";

inline constexpr int kPasswordPipe = 0;
inline constexpr int kRequestSocket = 1;  ///< of type SOCK_SEQPACKET
inline constexpr int kDocumentFile = 3;

/// Only for the requests that write a searchable PDF, which they append to this file. For each page in order
/// it has a line of JSON, and then as many bytes as that line's "bytes" says:
///
///   "number"
///   "words"    each with "text", "corners" as in PlacedWord, and "area", a box that holds it for sure
///   "picture"  "points", the page's width and height; "width", "height", "orientation", "colours",
///              "bits" and "jpeg" as in EmbeddableImage; and "profile", the bytes of the ICC profile
inline constexpr int kPlanFile = 4;

/// A comment in the first lines of every PDF that is written.
inline constexpr std::string_view kWriterMark = "% Made searchable by fovea";

/// Each comes with the writing end of a pipe for its reply, and is cancelled by closing the other end.
///
/// A reply is a line of JSON, then as many bytes as its "bytes" says. In place of the keys below it may have
/// "error", a message, or "status", which waitpid gave for a worker that died.
struct RenderRequest {
  enum class Kind : std::int32_t {
    count,  ///< "pages"
    draw,   ///< "width", "height" and "flaws", each a Flaw and a message; the bytes are RGB
    text,   ///< "text"
    /// "width" and "height"; "words", each [text, box, size, angle, WordTraits]; "shapes", each [ShapeKind,
    /// box]. Lengths are in points, and a box is [left, top, right, bottom].
    layer,

    write_copy,      ///< the document's planned pages
    write_pictures,  ///< the planned pictures; the document is ignored
  };

  Kind kind = Kind::count;
  std::int32_t page = 0;  ///< from 1
  std::int32_t side = 0;  ///< the longer one, in pixels; a page taller than 1:2 gets half of it as its width
};

/// In pixels.
inline constexpr int kTallestPage = 16384;

enum WordTraits : std::uint8_t {
  kBold = 1,
  kItalic = 2,
  kMonospaced = 4,
  kMaths = 8,
  kVertical = 16,
  kEndsInSpace = 32,
  kVisible = 64,
};

enum class ShapeKind : std::uint8_t { rule, fill, drawing, picture };

/// Why a page's pixels do not show all that it holds.
enum class Flaw : std::uint8_t { partly_drawn, missing_font, unread_content };

}  // namespace fovea::pdf
