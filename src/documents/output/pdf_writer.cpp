#include "fovea/documents/pdf_writer.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error_context.h"
#include "documents/output/word_places.h"
#include "documents/source/page_source.h"

// fovea-pdf writes the PDF. This file gives it the plan that pdf/protocol.h describes.

namespace fovea::documents {
namespace {

/// It has no name. It is in memory only where there is no folder for temporary files, as in some containers.
NamedFile unnamed_file() {
  constexpr const char* kName = "a temporary file";
  std::error_code absent;
  FileDescriptor file(
      open(std::filesystem::temp_directory_path(absent).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!file) file = FileDescriptor(memfd_create("searchable", MFD_CLOEXEC));
  return {above_standard_streams(file, "make", kName), kName};
}

nlohmann::json planned_words(const Page& page) {
  nlohmann::json list = nlohmann::json::array();
  for (const output::SearchableWord& word : output::searchable_words(page)) {
    nlohmann::json corners;
    for (const Point& corner : word.corners) corners.push_back({corner.x, corner.y});
    const auto& [top_left, bottom_right] = word.area;
    list.push_back({{"text", word.text},
                    {"corners", corners},
                    {"area", {top_left.x, top_left.y, bottom_right.x, bottom_right.y}}});
  }
  return list;
}

/// Cameras and screenshots state 72 or 96 dpi whatever they show, so such a page is at most as wide as A4.
std::array<double, 2> size_in_points(const ImageInfo& info) {
  constexpr double kLeastTrueDpi = 97, kScreenDpi = 96, kA4Width = 595.276, kLongestPage = 14'400;
  const auto [shorter, longer] = std::minmax(info.size.width, info.size.height);
  const double stated =
      info.dpi >= kLeastTrueDpi ? 72 / info.dpi : std::min(72 / kScreenDpi, kA4Width / shorter);
  const double scale = std::min(std::max(stated, 3.0 / shorter), kLongestPage / longer);
  return {info.size.width * scale, info.size.height * scale};
}

nlohmann::json planned_picture(const PagePicture& picture) {
  const EmbeddableImage& image = picture.image;
  return {{"points", size_in_points(picture.info)},
          {"width", image.size.width},
          {"height", image.size.height},
          {"orientation", static_cast<int>(image.orientation)},
          {"colours", image.colours},
          {"bits", image.bits},
          {"jpeg", image.is_jpeg},
          {"profile", image.icc_profile.size()}};
}

}  // namespace

PdfWriter::PdfWriter(Document document)
    : document_(std::move(document)), file_(std::make_unique<NamedFile>(unnamed_file())) {}
PdfWriter::PdfWriter(PdfWriter&&) noexcept = default;
PdfWriter::~PdfWriter() = default;

std::size_t PdfWriter::add(const Page& page, const std::stop_token& stop) {
  return naming_errors(document_.name_, [&] {
    if (start_ != 0) throw Error("the PDF is already finished");
    if (page.number <= last_number_ || page.number > document_.pages())
      fail("page {} is out of order, or not among the file's {}", page.number, document_.pages());
    const std::optional<PagePicture> picture = document_.source_->picture(page.number, stop);
    const std::size_t bytes = picture ? picture->image.icc_profile.size() + picture->image.bytes.size() : 0;
    nlohmann::json record = {{"number", page.number}, {"words", planned_words(page)}, {"bytes", bytes}};
    if (picture) record["picture"] = planned_picture(*picture);
    const std::string line = record.dump() + '\n';
    file_->append(line);
    if (picture) {
      file_->append(picture->image.icc_profile);
      file_->append(picture->image.bytes);
    }
    last_number_ = page.number;
    return line.size() + bytes;
  });
}

std::size_t PdfWriter::finish(const std::stop_token& stop) {
  return naming_errors(document_.name_, [&] {
    if (last_number_ == 0) throw Error("a PDF needs at least one page");
    if (start_ != 0) throw Error("the PDF is already finished");
    const std::size_t plan_bytes = file_->size();
    try {
      document_.source_->write_searchable(file_->descriptor, stop);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw Error("no searchable PDF was made: " + error.cause());
    }
    start_ = plan_bytes;
    return file_->size() - start_;
  });
}

void PdfWriter::copy_to(const std::function<void(std::string_view)>& sink) const {
  constexpr std::size_t kPiece = 1 << 16;
  if (start_ == 0) throw Error("the PDF is not finished");
  for (std::size_t offset = start_, size = file_->size(); offset < size; offset += kPiece)
    sink(file_->read(offset, kPiece));
}

}  // namespace fovea::documents
