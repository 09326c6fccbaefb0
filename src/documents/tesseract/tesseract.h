#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "documents/scan/bitmap.h"

// The second reading of a scan. This is the only file that knows Tesseract's API. orientation.h uses it to
// set a page upright, and second_reading.h to read the page.

namespace tesseract {
class TessBaseAPI;
}

namespace fovea::documents {

/// Fails unless the data of all `languages`, such as "eng+deu", is installed, and names the package.
void require_languages(const std::string& languages);

struct TesseractWord {
  std::string text;  ///< valid UTF-8
  Rect place;
  float confidence = 0;  ///< from 0 to 1
  bool follows_space = true;
};

struct TesseractLine {
  std::vector<TesseractWord> words;  ///< at least one, in reading order
  Rect place;
  bool starts_paragraph = true;
};

/// One page's recogniser. It works on the calling thread alone, and writes nothing to stderr. It loads its
/// data on first use, which a blank page never makes.
class Tesseract {
 public:
  enum class Layout : std::uint8_t { page, line };

  Tesseract(std::string languages, std::stop_token stop);
  ~Tesseract();

  /// What it finds in a grey picture. A picture that takes over a minute of processor time gives nothing.
  std::vector<TesseractLine> read(const Bitmap& grey, Layout layout);

  /// Whether the first language's dictionary has the word.
  bool knows(const std::string& word) const;

 private:
  tesseract::TessBaseAPI& api() const;

  std::string languages_;
  mutable std::unique_ptr<tesseract::TessBaseAPI> api_;
  std::stop_token stop_;
};

struct ScriptGuess {
  std::string script;       ///< such as "Cyrillic"; empty if unsure
  std::optional<int> turn;  ///< degrees clockwise that set the page upright
};

/// From the shapes of the letters, whatever the language. It knows nothing without Tesseract's "osd" data.
ScriptGuess guess_script(const Bitmap& grey, const std::stop_token& stop);

/// Such as "kor" for "Hangul". Empty for Latin, which has many.
std::string language_of_script(const std::string& script);

/// The Debian package that has a language.
std::string package_of_language(const std::string& language);

}  // namespace fovea::documents
