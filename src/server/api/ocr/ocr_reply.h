#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/api/ocr/ocr_request.h"
#include "server/api/reply/parts.h"

namespace fovea::server {

/// Takes a document's pages in order, and answers with events or with one object. What it keeps until the end
/// counts against --max-total-body-size.
class OcrReply {
 public:
  OcrReply(Call& call, const OcrRequest& request);

  void begin(const std::vector<int>& numbers);
  void add_page(const documents::Page& page, const TokenCounts& usage);
  void add_failure(int number, const std::string& message);
  /// Without a stream, it throws a 400 if no page could be read.
  void end();

 private:
  struct Output {
    documents::Format format;
    std::unique_ptr<documents::Writer> writer;
    std::string text;
  };

  void hold(std::size_t bytes);
  Json with_summary(Json object);

  Call& call_;
  bool is_stream_;
  std::vector<Output> outputs_;
  Json pages_ = Json::array();
  std::vector<int> to_check_;
  std::map<int, std::string> failures_;
  std::size_t page_count_ = 0;
  TokenCounts usage_;
};

}  // namespace fovea::server
