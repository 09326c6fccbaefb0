#pragma once

#include <string>
#include <vector>

#include "documents/scan/scan.h"
#include "documents/tesseract/tesseract.h"

namespace fovea::documents {

/// A word as Tesseract read it.
struct SeenWord {
  std::string text;
  Box box;
  float confidence = 0;  ///< from 0 to 1
  bool follows_space = true;
  int line = 0;
  int paragraph = 0;
};

/// The words of an upright page, in reading order. Lines of ink that Tesseract's layout analysis passes over,
/// as it does in tables and forms, are read one by one.
std::vector<SeenWord> second_reading(const Scan& scan, Tesseract& tesseract);

}  // namespace fovea::documents
