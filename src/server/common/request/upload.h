#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "fovea/documents/document.h"
#include "server/common/call.h"

namespace fovea::server {

/// A file that a request holds or names.
struct SentFile {
  std::string bytes;
  std::string field;  ///< where in the request it stood
  std::string name;   ///< that its errors begin with
};

/// The file behind a URL or base64, under the rules for images.
SentFile read_url(Call& call, const Field& url, const TakeFile& take = {});

/// A request's document, opened and rendered within the server's limits on such work. Any thread may use it.
/// A fault of the file is a 400 that names its field.
class Upload {
 public:
  Upload(Call& call, SentFile file, const std::string& password = "");

  int pages() const { return document_->pages(); }
  documents::RenderedPage page(int number, int side, const std::stop_token& stop) const;
  const documents::Document& document() const { return *document_; }

  /// Runs other work on the document, within the same limits and with the same errors.
  void work_on(const std::function<void()>& work, const std::stop_token& stop) const;

 private:
  std::string field_;
  std::string name_;
  Gate& gate_;
  std::optional<documents::Document> document_;
};

}  // namespace fovea::server
