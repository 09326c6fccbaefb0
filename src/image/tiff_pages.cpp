#include "image/tiff_directory.h"

#include <tiff.h>

#include <unordered_set>

#include "base/error.h"
#include "image/byte_reader.h"
#include "image/format.h"

namespace fovea {
namespace {

class TiffWalker {
 public:
  TiffWalker(const ReadBytes& read, std::uint64_t size)
      : read_(read),
        size_(size),
        order_(read(0, 2) == "II" ? std::endian::little : std::endian::big),
        link_bytes_(number(2, 2) == TIFF_VERSION_BIG ? 8 : 4),
        entry_bytes_(4 + 2 * link_bytes_),
        entries_left_(size / entry_bytes_) {}

  std::vector<std::uint64_t> pages() && {
    for (std::uint64_t offset = number(link_bytes_, link_bytes_); offset != 0;) {
      const DirectoryLinks directory = visit(offset);
      // TIFF/EP starts with a thumbnail, and puts the picture below it.
      if (directory.is_extra && directory.child != 0) visit(directory.child);
      offset = directory.next;
    }
    if (pages_.empty() && extras_.empty()) fail_damaged(ImageFormat::tiff, "it has no page");
    return std::move(pages_.empty() ? extras_ : pages_);
  }

 private:
  struct DirectoryLinks {
    bool is_extra = false;  ///< a thumbnail or a mask
    std::uint64_t child = 0;
    std::uint64_t next = 0;
  };

  std::string bytes(std::uint64_t offset, std::uint64_t count) const {
    if (offset > size_ || count > size_ - offset) fail_damaged(ImageFormat::tiff, "a page lies past its end");
    return read_(offset, count);
  }

  std::uint64_t number(std::uint64_t offset, int width) const {
    return ByteReader(bytes(offset, width), order_).at(0, width);
  }

  /// Adds the directory to the pages or to the extras.
  DirectoryLinks visit(std::uint64_t offset) {
    constexpr std::size_t kMostPages = 100'000;
    if (!seen_.insert(offset).second) return {};  // some writers link the last page to an earlier one
    const int count_bytes = link_bytes_ == 8 ? 8 : 2;
    const std::uint64_t entries = number(offset, count_bytes);
    if (entries == 0) return {};
    if (entries > entries_left_) fail_damaged(ImageFormat::tiff, "its pages overlap or lie past its end");
    entries_left_ -= entries;

    const DirectoryLinks directory = parse(bytes(offset + count_bytes, entries * entry_bytes_ + link_bytes_));
    std::vector<std::uint64_t>& kind = directory.is_extra ? extras_ : pages_;
    if (kind.size() == kMostPages) fail("the TIFF file has more than {} pages", kMostPages);
    kind.push_back(offset);
    return directory;
  }

  /// `table` holds the entries, each a tag, a type, a count and a value, and then the link.
  DirectoryLinks parse(std::string_view table) const {
    const ByteReader fields(table, order_);
    const std::uint64_t link = table.size() - link_bytes_;
    DirectoryLinks directory{.next = fields.at(link, link_bytes_)};
    for (std::uint64_t entry = 0; entry < link; entry += entry_bytes_) {
      const std::uint64_t tag = fields.at(entry, 2);
      const std::uint64_t type = fields.at(entry + 2, 2);
      const int width = type == TIFF_SHORT ? 2 : (type == TIFF_LONG8 || type == TIFF_IFD8 ? 8 : 4);
      const std::uint64_t field = entry + 4 + link_bytes_;
      const std::uint64_t value = fields.at(field, width);
      if (tag == TIFFTAG_SUBFILETYPE)
        directory.is_extra = (value & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
      if (tag == TIFFTAG_OSUBFILETYPE && value == OFILETYPE_REDUCEDIMAGE) directory.is_extra = true;
      if (tag == TIFFTAG_SUBIFD && directory.is_extra) {
        const bool is_inline =
            fields.at(entry + 4, link_bytes_) * width <= static_cast<unsigned>(link_bytes_);
        directory.child = is_inline ? value : number(fields.at(field, link_bytes_), width);
      }
    }
    return directory;
  }

  const ReadBytes& read_;
  std::uint64_t size_;
  std::endian order_;
  int link_bytes_;
  int entry_bytes_;
  std::uint64_t entries_left_;  ///< directories that overlap run out of these
  std::unordered_set<std::uint64_t> seen_;
  std::vector<std::uint64_t> pages_;
  std::vector<std::uint64_t> extras_;
};

}  // namespace

std::vector<std::uint64_t> find_tiff_pages(const ReadBytes& read, std::uint64_t size) {
  return TiffWalker(read, size).pages();
}

}  // namespace fovea
