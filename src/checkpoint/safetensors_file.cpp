#include "checkpoint/safetensors_file.h"

#include <algorithm>
#include <compare>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/config.h"

namespace fovea {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

/// A tensor's bytes, counted from the end of the header.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string tensor;

  auto operator<=>(const Extent&) const = default;
};

[[noreturn]] void fail_cut_off(const std::string& file, std::uint64_t size, std::uint64_t needed) {
  fail("{} is cut off: it has {} bytes of at least {}; delete it and download it again", file, size, needed);
}

std::string_view header_text(const StoredFile& file) {
  if (file.size <= kLengthBytes) fail_cut_off(file.name, file.size, kLengthBytes + 1);
  const std::string_view contents = file.start(kLengthBytes + 1);
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < kLengthBytes; ++i) {
    length |= std::uint64_t{static_cast<unsigned char>(contents[i])} << (8 * i);
  }
  if (length > kMaxHeaderBytes || contents[kLengthBytes] != '{') {
    fail("{} is not a safetensors file: it does not start with a header", file.name);
  }
  if (kLengthBytes + length > file.size) fail_cut_off(file.name, file.size, kLengthBytes + length);
  return file.start(kLengthBytes + length).substr(kLengthBytes, length);
}

/// Unknown for types that are packed below a byte or newer than this list. Nothing reads those.
std::optional<std::uint64_t> bytes_per_element(std::string_view type) {
  if (type == "F64" || type == "I64" || type == "U64" || type == "C64") return 8;
  if (type == "F32" || type == "I32" || type == "U32") return 4;
  if (type == "F16" || type == "BF16" || type == "I16" || type == "U16") return 2;
  if (type == "I8" || type == "U8" || type == "BOOL" || type.starts_with("F8_")) return 1;
  return std::nullopt;
}

Extent read_extent(const Config& entry, const std::string& tensor) {
  const auto offsets = entry.get<std::vector<std::int64_t>>("data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0]) {
    entry.reject("data_offsets", "must be a start and an end, in that order");
  }
  return {static_cast<std::uint64_t>(offsets[0]), static_cast<std::uint64_t>(offsets[1]), tensor};
}

void check_size(const Config& entry, const StoredTensor& tensor, std::uint64_t stored_bytes) {
  const std::optional<std::uint64_t> element = bytes_per_element(tensor.type);
  std::uint64_t bytes = element.value_or(1);
  for (const std::int64_t side : tensor.shape) {
    if (side < 0) entry.reject("shape", "has a negative side");
    if (__builtin_mul_overflow(bytes, side, &bytes)) entry.reject("shape", "is too large");
  }
  if (element && bytes != stored_bytes) {
    entry.reject("data_offsets",
                 fmt::format("span {} bytes, but the shape and type need {}", stored_bytes, bytes));
  }
}

void check_coverage(std::vector<Extent>& extents, std::uint64_t data_start, std::uint64_t file_bytes,
                    const std::string& file) {
  std::sort(extents.begin(), extents.end());
  std::uint64_t covered = 0;
  for (const Extent& extent : extents) {
    if (extent.begin != covered) {
      fail("{} is damaged: tensor {} {}", file, printable(extent.tensor),
           extent.begin < covered ? "overlaps another" : "follows a gap");
    }
    covered = extent.end;
  }
  const std::uint64_t needed = data_start + covered;  // both are below 2^63
  if (file_bytes < needed) fail_cut_off(file, file_bytes, needed);
  if (file_bytes > needed) fail("{} is damaged: {} bytes follow its last tensor", file, file_bytes - needed);
}

}  // namespace

StoredTensors read_safetensors_file(const StoredFile& file) {
  const std::string_view text = header_text(file);
  const Config header = Config::from_json(text, "the header of " + file.name);

  StoredTensors tensors;
  std::vector<Extent> extents;
  for (const std::string& name : header.keys()) {
    if (name == "__metadata__") continue;
    const Config entry = header.section(name);
    const Extent& extent = extents.emplace_back(read_extent(entry, name));
    tensors[name] = {
        .type = entry.get<std::string>("dtype"), .shape = entry.get<Shape>("shape"), .file = file.mapped};
    check_size(entry, tensors[name], extent.end - extent.begin);
  }

  const std::size_t data_start = kLengthBytes + text.size();
  check_coverage(extents, data_start, file.size, file.name);
  for (const Extent& extent : extents) {
    tensors[extent.tensor].data = file.data_at(data_start + extent.begin);
  }
  return tensors;
}

}  // namespace fovea
