#include "documents/folder/input.h"

#include "base/error_context.h"
#include "documents/folder/disk.h"

namespace fovea::documents {

Document open_input(const JobInput& input, const OpenOptions& options, const std::stop_token& stop) {
  if (input.failure) throw Error(*input.failure);
  return input.bytes ? Document::from_bytes(*input.bytes, input.path, options, stop)
                     : Document::open(input.path, options, stop);
}

std::string input_digest(const JobInput& input, const std::stop_token& stop) {
  if (!looks_like_document(input)) return "";
  return input.bytes ? digest_of(*input.bytes) : file_digest(input.path, stop);
}

std::vector<int> chosen_pages(const JobInput& input, const PageRanges& ranges, const Document& document) {
  return naming_errors(input.path, [&] { return ranges.within(document.pages()); });
}

bool looks_like_document(const JobInput& input) {
  constexpr std::size_t kHeadBytes = 1024;
  if (input.bytes) return true;
  if (input.failure) return false;
  try {
    const std::string head = open_to_read(input.path).read(0, kHeadBytes);
    return is_pdf(head) || Image::is_picture(head);
  } catch (const Error&) {
    return false;  // opening it will say why
  }
}

}  // namespace fovea::documents
