#include "documents/folder/input.h"

#include <new>

#include "base/error_context.h"
#include "base/signature.h"
#include "documents/folder/disk.h"

namespace fovea::documents {
namespace {

/// Enough to tell a PDF or a picture by. Empty if the file cannot be read; opening it will say why.
std::string input_head(const JobInput& input) {
  if (input.bytes) return input.bytes->substr(0, kSignatureBytes);
  if (input.failure) return "";
  try {
    return open_to_read(input.path).read(0, kSignatureBytes);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

std::optional<Error> failure_of(const JobInput& input, const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Cancelled&) {
    throw;
  } catch (const EngineFailure&) {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(fmt::format("{}: out of memory", input.path.string()));
  }
}

Document open_input(const JobInput& input, const OpenOptions& options, const std::stop_token& stop) {
  if (input.failure) throw Error(*input.failure);
  return input.bytes ? Document::from_bytes(*input.bytes, input.path, options, stop)
                     : Document::open(input.path, options, stop);
}

std::optional<Image> input_picture(const JobInput& input) {
  if (!Image::is_picture(input_head(input))) return std::nullopt;
  if (input.bytes) return Image::from_bytes(*input.bytes, input.path);
  const auto file = std::make_shared<NamedFile>(open_to_read(input.path));
  const auto read = [file](std::uint64_t offset, std::size_t count) { return file->read(offset, count); };
  return Image::from_reader(read, file->size(), input.path);
}

bool looks_like_video(const JobInput& input) {
  return Video::is_video(input_head(input));
}

Video open_video(const JobInput& input, const std::stop_token& stop) {
  return input.bytes ? Video::from_bytes(*input.bytes, input.path, stop) : Video::from_file(input.path, stop);
}

std::string input_digest(const JobInput& input, const std::stop_token& stop) {
  if (!looks_like_document(input)) return "";
  return input.bytes ? digest_of(*input.bytes) : file_digest(input.path, stop);
}

std::vector<int> chosen_pages(const JobInput& input, const PageRanges& ranges, const Document& document) {
  return naming_errors(input.path, [&] { return ranges.within(document.pages()); });
}

bool looks_like_document(const JobInput& input) {
  const std::string head = input_head(input);
  return input.bytes || is_pdf(head) || Image::is_picture(head);
}

}  // namespace fovea::documents
