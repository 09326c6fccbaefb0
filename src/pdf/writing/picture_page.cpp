#include "pdf/writing/picture_page.h"

#include <fmt/core.h>
#include <qpdf/Pipeline.hh>

#include <array>

namespace fovea::pdf {
namespace {

/// For each EXIF orientation, the matrix that sets a picture upright within the unit square.
constexpr std::array kUprightMatrices = {"1 0 0 1 0 0",   "-1 0 0 1 1 0", "-1 0 0 -1 1 1", "1 0 0 -1 0 1",
                                         "0 -1 -1 0 1 1", "0 -1 1 0 0 1", "0 1 1 0 0 0",   "0 1 -1 0 1 0"};

QPDFObjectHandle stream_from_plan(QPDF& pdf, PlanBytes bytes, const std::string& entries) {
  QPDFObjectHandle stream = pdf.newStream();
  QPDFObjectHandle dictionary = QPDFObjectHandle::parse(&pdf, "<< " + entries + " >>");
  stream.replaceDict(dictionary);
  stream.replaceStreamData(
      [bytes](Pipeline* out) {
        out->writeString(bytes.read());
        out->finish();
      },
      dictionary.getKey("/Filter"), dictionary.getKey("/DecodeParms"));
  return stream;
}

QPDFObjectHandle image_object(QPDF& pdf, const nlohmann::json& picture, PlanBytes bytes) {
  const int width = picture.at("width"), height = picture.at("height");
  const int colours = picture.at("colours"), bits = picture.at("bits");
  std::string space = colours == 1 ? "/DeviceGray" : colours == 3 ? "/DeviceRGB" : "/DeviceCMYK";
  if (const std::size_t profile = picture.at("profile"); profile > 0) {
    const std::string entries = fmt::format("/N {} /Alternate {}", colours, space);
    space = fmt::format("[/ICCBased {}]", stream_from_plan(pdf, {bytes.offset, profile}, entries).unparse());
    bytes = {bytes.offset + static_cast<off_t>(profile), bytes.count - profile};
  }
  std::string coding =
      fmt::format("/FlateDecode /DecodeParms << /Predictor 15 /Colors {} /BitsPerComponent {} /Columns {} >>",
                  colours, bits, width);
  // A JPEG stores ink inverted.
  if (picture.at("jpeg")) coding = colours == 4 ? "/DCTDecode /Decode [1 0 1 0 1 0 1 0]" : "/DCTDecode";
  return stream_from_plan(
      pdf, bytes,
      fmt::format("/Type /XObject /Subtype /Image /Width {} /Height {} /ColorSpace {} /BitsPerComponent {} "
                  "/Filter {}",
                  width, height, space, bits, coding));
}

}  // namespace

QPDFObjectHandle add_picture_page(QPDF& pdf, const PlannedPage& planned) {
  const std::array<double, 2> points = planned.picture.at("points");
  QPDFObjectHandle content = pdf.newStream(
      fmt::format("q {:.3f} 0 0 {:.3f} 0 0 cm {} cm /Picture Do Q\n", points[0], points[1],
                  kUprightMatrices.at(planned.picture.at("orientation").get<std::size_t>() - 1)));
  QPDFObjectHandle page = pdf.makeIndirectObject(QPDFObjectHandle::parse(
      &pdf, fmt::format("<< /Type /Page /MediaBox [0 0 {:.3f} {:.3f}] /Contents {} "
                        "/Resources << /XObject << /Picture {} >> >> >>",
                        points[0], points[1], content.unparse(),
                        image_object(pdf, planned.picture, planned.bytes).unparse())));
  pdf.addPage(page, false);
  return page;
}

}  // namespace fovea::pdf
