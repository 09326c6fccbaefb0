// Each of these needs the one before it.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <csetjmp>
#include <map>
#include <string>

#include "base/error.h"
#include "image/byte_reader.h"
#include "image/decoder.h"
#include "image/embeddable.h"
#include "image/format.h"

namespace fovea {
namespace {

struct JpegMetadata {
  std::string_view exif;
  std::string_view xmp;
  std::map<std::uint8_t, std::string_view> profile_pieces;  ///< by their numbers

  void add_segment(std::uint64_t marker, std::string_view data) {
    using namespace std::string_view_literals;
    constexpr std::size_t kProfileLabelBytes = 14;  // its name, this piece's number, and their count
    if (marker == JPEG_APP0 + 1 && exif.empty() && data.starts_with("Exif")) exif = data;
    if (marker == JPEG_APP0 + 1 && data.starts_with("http://ns.adobe.com/xap/")) xmp = data;
    if (marker == JPEG_APP0 + 2 && data.starts_with("ICC_PROFILE\0"sv) && data.size() > kProfileLabelBytes) {
      profile_pieces.emplace(data[kProfileLabelBytes - 2], data.substr(kProfileLabelBytes));
    }
  }

  std::string profile() const {
    std::string whole;
    for (const auto& [number, piece] : profile_pieces) whole += piece;
    return whole;
  }

  Orientation orientation() const { return stated_orientation(exif_orientation(exif), xmp); }
};

/// Also limits the scans: each is a pass over the whole image, and may take only a few bytes.
JpegMetadata read_jpeg_segments(std::string_view bytes) {
  constexpr int kMostScans = 100;  // a progressive file has about ten
  constexpr std::uint64_t kStartOfScan = 0xDA;

  const ByteReader file(bytes, std::endian::big);
  JpegMetadata metadata;
  int scans = 0;
  for (std::size_t at = 0; at != std::string_view::npos; at = bytes.find('\xFF', at)) {
    const std::uint64_t marker = file.at(at + 1, 1);
    if (marker == JPEG_EOI) break;
    if (marker == kStartOfScan && ++scans > kMostScans)
      fail("the JPEG file has more than {} scans", kMostScans);
    const bool has_length = (marker >= 0xC0 && marker < 0xD0) || (marker >= kStartOfScan && marker < 0xFF);
    const std::uint64_t length = has_length ? file.at(at + 2, 2) : 0;
    if (scans == 0 && length > 2) metadata.add_segment(marker, bytes.substr(at + 4, length - 2));
    at += has_length ? 2 + length : 1;
  }
  return metadata;
}

/// One run of libjpeg over a file, with its errors as exceptions.
class JpegReader {
 public:
  JpegReader() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr info, int /*level*/) {
      // libjpeg only warns when it has to make pixels up. Its other warnings, as of stray bytes, lose
      // nothing.
      constexpr std::array kLosses = {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_ARITH_BAD_CODE,
                                      JWRN_MUST_RESYNC};
      if (std::ranges::find(kLosses, info->err->msg_code) != kLosses.end()) give_up(info);
    };
    progress_.progress_monitor = [](j_common_ptr info) {
      if (static_cast<JpegReader*>(info->client_data)->stop_.stop_requested()) give_up(info);
    };
  }
  ~JpegReader() { jpeg_destroy_decompress(&info_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  PageHeader read_header(std::string_view bytes) {
    call([&] {
      jpeg_create_decompress(&info_);
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_read_header(&info_, TRUE);
    });
    require_decodable_size(info_.image_width, info_.image_height);
    if (info_.out_color_space == JCS_UNKNOWN) {
      fail("a JPEG file with {} components is not supported", info_.num_components);
    }
    return {.size = {static_cast<int>(info_.image_width), static_cast<int>(info_.image_height)},
            .x_resolution = static_cast<double>(info_.X_density),
            .y_resolution = static_cast<double>(info_.Y_density),
            .units_per_inch = info_.density_unit == 1   ? 1
                              : info_.density_unit == 2 ? 2.54
                                                        : 0};
  }

  /// After read_header: its number of colours, or 0 if PDF viewers would not decode it as libjpeg does.
  int colours_in_pdf() const {
    const bool is_marked = info_.saw_Adobe_marker || info_.jpeg_color_space != JCS_RGB;
    return info_.arith_code || info_.data_precision != 8 || !is_marked ? 0 : info_.num_components;
  }

  void read_rows(Size size, const ColourSpace& space, Flattener& out) {
    SampleLayout layout;
    if (info_.out_color_space == JCS_GRAYSCALE) layout.model = ColourModel::grey;
    // Photoshop stores ink inverted, and every other program has followed it.
    if (info_.out_color_space == JCS_CMYK) layout = {.model = ColourModel::cmyk, .inverted = true};
    out.start(size, layout, space);

    stop_ = out.stop();
    info_.progress = &progress_;
    call([&] { jpeg_start_decompress(&info_); });
    std::vector<JSAMPLE> samples(std::size_t{info_.output_width} * info_.output_components);
    for (JSAMPROW row = samples.data(); info_.output_scanline < info_.output_height; out.add_row(row)) {
      call([&] { jpeg_read_scanlines(&info_, &row, 1); });
    }
  }

 private:
  [[noreturn]] static void give_up(j_common_ptr info) {
    std::longjmp(static_cast<JpegReader*>(info->client_data)->escape_, 1);
  }

  /// `work` must hold nothing that has a destructor.
  template <typename Work>
  void call(const Work& work) {
    if (setjmp(escape_) != 0) throw_failure();
    work();
  }

  [[noreturn]] void throw_failure() {
    throw_if_stopped(stop_);
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    if (errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED) {
      fail("this kind of JPEG file is not supported ({})", message.data());
    }
    fail_damaged(ImageFormat::jpeg, message.data());
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::stop_token stop_;
};

class JpegDecoder final : public ImageDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes), metadata_(read_jpeg_segments(bytes)) {}

  PageHeader header(int /*page*/) const override {
    PageHeader header = JpegReader().read_header(bytes_);
    header.orientation = metadata_.orientation();
    return header;
  }

  void read(int /*page*/, Flattener& out) const override {
    const std::string profile = metadata_.profile();
    JpegReader reader;
    reader.read_rows(reader.read_header(bytes_).size, {profile}, out);
  }

 private:
  std::string_view bytes_;
  JpegMetadata metadata_;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_jpeg(std::string_view bytes) {
  return std::make_unique<JpegDecoder>(bytes);
}

std::optional<EmbeddableImage> embeddable_jpeg(std::string file) {
  constexpr std::size_t kModelInProfile = 16;
  const JpegMetadata metadata = read_jpeg_segments(file);
  JpegReader reader;
  EmbeddableImage image{.is_jpeg = true,
                        .size = reader.read_header(file).size,
                        .colours = reader.colours_in_pdf(),
                        .orientation = metadata.orientation(),
                        .icc_profile = metadata.profile()};
  if (image.colours == 0) return std::nullopt;
  const char* model = image.colours == 1 ? "GRAY" : image.colours == 3 ? "RGB " : "CMYK";
  if (image.icc_profile.find(model, kModelInProfile) != kModelInProfile) image.icc_profile.clear();
  image.bytes = std::move(file);
  return image;
}

}  // namespace fovea
