#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/documents/pdf_writer.h"
#include "server/common/reply/parts.h"
#include "server/ocr/ocr_request.h"

namespace fovea::server {

/// Takes a document's pages in order, and answers with events or with one object. It keeps each page once,
/// which counts against --max-total-body-size, and makes the outputs only as they are sent.
class OcrReply {
 public:
  OcrReply(Call& call, const OcrRequest& request, const Upload& upload);

  void begin(const std::vector<int>& numbers);
  void add_page(const documents::Page& page, const TokenCounts& usage);
  void add_failure(int number, const std::string& message);
  /// Whether no more pages should be begun, for lack of room. Any thread may ask.
  bool is_full() const { return is_full_; }
  /// Without a stream, it throws a 400 if no page could be read.
  void end();

 private:
  Json output(documents::Format format) const;
  Json pdf_output() const;
  Json with_summary(Json object) const;

  Call& call_;
  const OcrRequest& request_;
  const Upload& upload_;
  std::optional<documents::PdfWriter> pdf_;  ///< if that format is asked for
  std::vector<documents::Page> pages_;
  std::atomic<bool> is_full_ = false;
  std::vector<int> to_check_;
  std::map<int, std::string> failures_;
  std::size_t page_count_ = 0;
  TokenCounts usage_;
};

}  // namespace fovea::server
