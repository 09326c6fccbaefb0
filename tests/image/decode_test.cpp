#include <cstdlib>
#include <future>
#include <span>
#include <thread>

#include "image/encode.h"
#include "image/pictures.h"

namespace fovea::test {
namespace {

using namespace std::string_literals;
using testing::MatchesRegex;

/// One line of decoded.tsv.
struct Form {
  std::string file;
  std::string format;
  int page = 0;
  int pages = 0;
  Size size;
  int tolerance = 0;
  std::string expected;  ///< a digest, or with a tolerance the name of a PNG file
};

std::vector<Form> forms() {
  std::istringstream table = table_fixture("decoded.tsv");
  std::vector<Form> all;
  for (Form form; table >> form.file >> form.format >> form.page >> form.pages >> form.size.width >>
                  form.size.height >> form.tolerance >> form.expected;) {
    all.push_back(form);
  }
  EXPECT_GT(all.size(), 60U);
  return all;
}

double mean_difference(const RgbImage& a, const RgbImage& b) {
  double total = 0;
  for (std::size_t i = 0; i < a.pixels.size(); ++i) total += std::abs(a.pixels[i] - b.pixels.at(i));
  return total / static_cast<double>(a.pixels.size());
}

/// Empty if the bytes decode.
std::string refusal(std::string_view bytes, int page = 0) {
  try {
    decode_image(bytes, "upload", page);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

/// No library may print, whatever it is given.
class Decode : public testing::Test {
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }
};

TEST_F(Decode, GivesPillowsPixelsForEveryForm) {
  for (const Form& form : forms()) {
    SCOPED_TRACE(form.file + ", page " + std::to_string(form.page));
    const RgbImage image = decode_image(image_fixture(form.file), form.file, form.page);
    EXPECT_EQ(image.size, form.size);
    if (form.tolerance == 0) {
      EXPECT_EQ(digest(image), form.expected);
    } else {
      EXPECT_LE(mean_difference(image, decode_image(image_fixture(form.expected), form.expected)),
                form.tolerance);
    }
  }
}

TEST_F(Decode, ProbesFormatUprightSizeAndPagesByContent) {
  for (const Form& form : forms()) {
    if (form.page != 0) continue;
    SCOPED_TRACE(form.file);
    const ImageInfo info = probe_image(image_fixture(form.file), "misnamed.jpg");
    EXPECT_EQ(info.format, form.format);
    EXPECT_EQ(info.size, form.size);
    EXPECT_EQ(info.pages, form.pages);
  }
}

// A cut that takes only padding or a trailer may pass, but then nothing may be missing.
TEST_F(Decode, NeverReturnsPartOfACutOffFile) {
  for (const Form& form : forms()) {
    if (form.page != form.pages - 1) continue;
    const std::string bytes = image_fixture(form.file);
    const std::string whole = digest(decode_image(bytes, form.file, form.page));
    for (std::size_t lost = 1; lost < bytes.size(); lost += 1 + std::min(lost, bytes.size() / 16)) {
      SCOPED_TRACE(form.file + " without its last " + std::to_string(lost) + " bytes");
      const std::string cut = bytes.substr(0, bytes.size() - lost);
      const std::string message = refusal(cut, form.page);
      if (message.empty()) {
        EXPECT_EQ(digest(decode_image(cut, form.file, form.page)), whole);
      } else if (cut.size() >= 32) {
        EXPECT_THAT(message, MatchesRegex("upload: the [A-Za-z]+ file is cut off or corrupt[^\n]*"));
      }
    }
  }
}

TEST_F(Decode, RefusesCorruptPixelData) {
  std::string png = image_fixture("plain.png");
  png[png.find("IDAT") + 40] ^= 0x55;
  EXPECT_THAT(refusal(png), testing::StartsWith("upload: the PNG file is cut off or corrupt"));

  std::string jpeg = image_fixture("plain.jpg");
  const std::size_t scan = jpeg.find("\xFF\xDA");
  jpeg.erase(scan + 40, jpeg.size() - scan - 42);
  EXPECT_THAT(refusal(jpeg), testing::HasSubstr("premature end of data segment"));
}

TEST_F(Decode, SaysWhatANonImageIs) {
  EXPECT_EQ(refusal(""), "upload: the file is empty");
  EXPECT_THAT(refusal("%PDF-1.7\n"), testing::StartsWith("upload: this is a PDF"));
  EXPECT_THAT(refusal("<?xml version='1.0'?>\n<svg width='1' height='1'/>"), testing::HasSubstr("an SVG"));
  for (const std::string& bytes : {"BMX bicycles are small and sturdy"s, "<html><svg/></html>"s,
                                   "P6 1 1 255 abc"s, "\0\0\0\x10"s + "ftypmp42\0\0\0\0"s}) {
    EXPECT_THAT(refusal(bytes), testing::StartsWith("upload: not an image in a supported format (JPEG"));
  }
}

TEST_F(Decode, RefusesJpeg2000AndJpegXlByName) {
  for (const auto& [start, name] : {std::pair{"\0\0\0\x0CjP  \r\n\x87\n"s, "JPEG 2000"},
                                    {"\xFF\x4F\xFF\x51"s, "JPEG 2000"},
                                    {"\0\0\0\x0CJXL \r\n\x87\n"s, "JPEG XL"},
                                    {"\xFF\x0A\xFA"s, "JPEG XL"}}) {
    EXPECT_TRUE(Image::is_picture(start));
    EXPECT_THAT(refusal(start), testing::HasSubstr("this is a "s + name + " image"));
  }
  EXPECT_FALSE(Image::is_picture("BMX bicycles are small and sturdy"));
}

TEST_F(Decode, KeepsHdrWhiteNearWhiteAndHighlightsApart) {
  // Reference white, red of the same strength, and two highlights.
  const std::vector<std::uint8_t> levels = decode_image(image_fixture("pq-bright.png"), "upload").pixels;
  EXPECT_THAT(std::span(levels).first(3), testing::Each(testing::Ge(240)));
  EXPECT_THAT(std::span(levels).subspan(3, 3),
              testing::ElementsAre(testing::Ge(240), testing::Le(3), testing::Le(3)));
  EXPECT_LT(levels[0], levels[6]);
  EXPECT_LT(levels[6], levels[9]);
}

TEST_F(Decode, RefusesTooManyPixelsFromTheHeader) {
  std::string jpeg = image_fixture("plain.jpg");
  const std::size_t sides = jpeg.find("\xFF\xC0") + 5;
  jpeg.replace(sides, 4, "\x27\x10\x61\xA8");
  EXPECT_EQ(probe_image(jpeg, "upload").size, (Size{25'000, 10'000}));
  jpeg.replace(sides, 4, "\x27\x11\x61\xA8");
  EXPECT_THAT([&] { probe_image(jpeg, "upload"); }, fails_with("25000x10001 is more than 250 megapixels"));
  EXPECT_THAT(refusal(jpeg), testing::HasSubstr("more than 250 megapixels"));

  std::string bmp = image_fixture("rle8.bmp");
  EXPECT_THAT(refusal(bmp.replace(18, 8, "\0\x80\0\0\0\x80\0\0"s)),
              testing::HasSubstr("32768x32768 is more than"));
  EXPECT_THAT(refusal(bmp.replace(18, 8, "\1\0\0\0\0\0\0\x80"s)), testing::HasSubstr("a side of more than"));
}

TEST_F(Decode, RefusesWhatItCannotRead) {
  EXPECT_EQ(refusal(image_fixture("pages.tif"), 3), "upload: there is no page 4; the file has 3");
  EXPECT_THAT(refusal(image_fixture("float.tif")), testing::HasSubstr("type float are not supported"));
  EXPECT_THAT(refusal(image_fixture("jpeg-2000.tif")),
              testing::HasSubstr("compression 34712 and 8-bit samples is not supported"));
  std::string jpeg = image_fixture("plain.jpg");
  jpeg[jpeg.find("\xFF\xC0") + 4] = 12;
  EXPECT_THAT(refusal(jpeg), testing::HasSubstr("this kind of JPEG file is not supported"));
  std::string bmp = image_fixture("24-bit.bmp");
  bmp[30] = 4;
  EXPECT_THAT(refusal(bmp), testing::HasSubstr("compression 4 is not supported"));
}

TEST_F(Decode, ThreadsDoNotSeeEachOthersErrors) {
  const std::vector<std::string> inputs = {image_fixture("stray-bytes.jpg"), image_fixture("plain.heic"),
                                           image_fixture("plain.jpg").substr(0, 700),
                                           image_fixture("plain.png").substr(0, 100)};
  std::vector<std::vector<std::string>> outcomes(inputs.size());
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int round = 0; round < 30; ++round) outcomes[i].push_back(refusal(inputs[i]));
      });
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) EXPECT_THAT(outcomes[i], testing::Each(refusal(inputs[i])));
}

TEST_F(Decode, ADamagedImageDelaysNoOther) {
  std::string damaged = image_fixture("tiled-bigtiff.tif");
  damaged.replace(damaged.size() - 100, 100, 100, '\xFF');
  int others = 0;
  // Each read of the damaged file waits for another thread to decode a good and a bad picture.
  const ReadBytes read = [&](std::uint64_t offset, std::size_t count) {
    others += std::async(std::launch::async, [] {
                return refusal(image_fixture("plain.png")).empty() &&
                       !refusal(image_fixture("plain.png").substr(0, 100)).empty();
              }).get();
    return damaged.substr(offset, count);
  };
  const Image image = Image::from_reader(read, damaged.size());
  others = 0;
  EXPECT_THAT([&] { image.decode(); }, fails_with("cut off or corrupt"));
  EXPECT_GT(others, 0);
}

TEST(ImagePages, EachIsAPictureOfItsOwn) {
  for (const Form& form : forms()) {
    if (form.pages == 1) continue;
    SCOPED_TRACE(form.file + ", page " + std::to_string(form.page));
    const Image file = Image::from_bytes(image_fixture(form.file)).with_budget({.max_tokens = 7});
    EXPECT_EQ(file.page_count(), form.file.starts_with("animated") ? 1 : form.pages);
    const Image page = file.page(form.page);
    EXPECT_EQ(page.info().size, form.size);
    EXPECT_EQ(page.info().pages, 1);
    EXPECT_EQ(page.budget().max_tokens, 7);
    EXPECT_EQ(page.page(0).decode().pixels, file.decode_page(form.page).pixels);
    EXPECT_EQ(page.digest() == file.digest(), form.page == 0);  // caches tell pictures apart by it
    EXPECT_THAT([&] { page.decode_page(1); }, fails_with("there is no page 2"));
  }
}

TEST(ImagePages, ATiffIsReadOnlyWhereThePageLies) {
  const std::string file = image_fixture("pages.tif");
  std::size_t bytes_read = 0;
  bool is_broken = false;
  const ReadBytes read = [&](std::uint64_t offset, std::size_t count) {
    if (is_broken) throw Error("the disk is gone");
    const std::string piece = file.substr(offset, count);
    bytes_read += piece.size();
    return piece;
  };
  const Image image = Image::from_reader(read, file.size(), "scan");
  EXPECT_EQ(image.decode_page(2).pixels, pattern({5, 4}).pixels);
  EXPECT_LT(bytes_read, image.info().size.width * image.info().size.height * 3U);
  EXPECT_EQ(image.digest(), Image::from_bytes(file).digest());
  is_broken = true;
  EXPECT_THAT([&] { image.decode(); }, fails_with("scan: the disk is gone"));
}

TEST(EncodePng, KeepsEveryPixel) {
  for (const Size size : {Size{1, 1}, Size{67, 45}}) {
    const std::string png = encode_png(pattern(size));
    EXPECT_EQ(probe_image(png, "encoded").format, "png");
    const RgbImage decoded = decode_image(png, "encoded");
    EXPECT_EQ(decoded.size, size);
    EXPECT_EQ(decoded.pixels, pattern(size).pixels);
  }
}

TEST(Decoding, StopsWhenAsked) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(decode_image(image_fixture("lossy.webp"), "upload", 0, source.get_token()), Cancelled);
}

}  // namespace
}  // namespace fovea::test
