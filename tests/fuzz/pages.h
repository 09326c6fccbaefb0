#pragma once

#include "fovea/documents/writer.h"
#include "fuzz/target.h"

namespace fovea::fuzz {

inline void write_all_formats(const documents::Page& page) {
  using enum documents::Format;
  for (const documents::Format format : {md, txt, html, json}) {
    documents::Writer writer(format, "a.pdf", [](const documents::Page&, int) { return "a b.png"; });
    std::string file = writer.begin();
    file += writer.page(page);
    require_valid_utf8(file + writer.end(), "a written page");
  }
}

}  // namespace fovea::fuzz
