#pragma once

#include <string>
#include <string_view>
#include <vector>

// Paths as people type them and as terminals paste them: bare, in quotes, with backslashes before spaces,
// starting with ~, or as file:// URLs.

namespace fovea::cli {

/// The file that is meant. An http(s) URL is returned as it is.
std::string typed_path(const std::string& text);

/// Whether a regular file begins as a PDF does.
bool is_pdf_file(const std::string& path);
/// The same for a video.
bool is_video_file(const std::string& path);
/// The same for a picture, a video or a PDF.
bool is_attachable(const std::string& path);
/// Whether the name ends as that of a video does.
bool is_named_as_video(std::string_view path);
/// The same for a picture, a video or a PDF.
bool is_named_as_attachable(std::string_view path);

struct MessageWithPaths {
  std::string text;
  std::vector<std::string> files;   ///< each once
  std::vector<std::string> absent;  ///< full paths, named as pictures, at which there is none
};

/// Finds the pictures, PDFs and, `with_videos`, videos that a message names. Paths before and after its words
/// are taken out. If any stands among them, each becomes its file's name, so that the sentence stays whole.
MessageWithPaths find_pasted_paths(const std::string& message, bool with_videos);

}  // namespace fovea::cli
