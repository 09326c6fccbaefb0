#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "documents/source/child_process.h"
#include "documents/source/document.h"

namespace fovea::documents {

/// A PDF, read by the programs of poppler-utils. Errors name the cause only.
class Poppler {
 public:
  Poppler(OpenFile file, OpenOptions options) : file_(std::move(file)), options_(std::move(options)) {}

  int count_pages(const std::stop_token& stop) const;
  RgbImage render(int number, int side, const std::stop_token& stop) const;
  std::string text(int number, const std::stop_token& stop) const;

 private:
  /// Fails unless the program succeeds.
  ChildResult run(const std::string& program, const std::vector<std::string>& arguments,
                  std::size_t output_limit, const std::stop_token& stop) const;
  void require_success(const std::string& program, const ChildResult& result) const;

  OpenFile file_;
  OpenOptions options_;
};

}  // namespace fovea::documents
