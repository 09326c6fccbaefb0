#include "fovea/io.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "hub/adapter_source.h"
#include "hub/model_source.h"
#include "image/encode.h"
#include "image/resample.h"
#include "models/support.h"
#include "net/http.h"

namespace fovea {
namespace {

constexpr std::size_t kLargestDownload = std::size_t{256} << 20;

}  // namespace

std::filesystem::path pull(const std::string& model, const DownloadOptions& options) {
  return pull(model, ModelOptions{.download = options});
}

std::filesystem::path pull(const std::string& model, const ModelOptions& options) {
  for (const Adapter& adapter : options.adapters) pull_adapter(adapter.source, options.download);
  const std::optional<GgufPaths> paths = find_gguf(model, options, support_check(options.chat_template));
  std::filesystem::path path =
      paths ? paths->model
            : find_folder(model, ModelFiles::all, options.download, support_check(options.chat_template))
                  .path();
  // Another program may have downloaded it.
  support_check(options.chat_template)(path, paths ? paths->projector : "", {});
  return path;
}

std::filesystem::path pull_adapter(const std::string& source, const DownloadOptions& options) {
  return find_adapter(source, options);
}

Image load_image(const std::string& file_or_url, const std::stop_token& stop) {
  if (!is_http_url(file_or_url)) return Image::from_file(file_or_url);
  return Image::from_bytes(http_get(file_or_url, kLargestDownload, stop), file_or_url);
}

Video load_video(const std::string& file_or_url, const std::stop_token& stop) {
  if (!is_http_url(file_or_url)) return Video::from_file(file_or_url, stop);
  return Video::from_bytes(http_get(file_or_url, kLargestDownload, stop), file_or_url, stop);
}

std::string fetch(const std::string& url, const FetchOptions& options) {
  return http_get_guarded(url, options);
}

std::string to_png(const RgbImage& image) {
  return encode_png(image);
}

std::string to_jpeg(const RgbImage& image) {
  return encode_jpeg(image);
}

RgbImage fit_within(RgbImage image, int side) {
  if (side < 1) fail("an image cannot fit within {} pixels", side);
  const long long longest = std::max(image.size.width, image.size.height);
  if (longest <= side) return image;
  const auto scaled = [&](long long length) {
    return static_cast<int>(std::max(1LL, (length * side + longest / 2) / longest));
  };
  return resize(image, {scaled(image.size.width), scaled(image.size.height)}, Filter::lanczos);
}

}  // namespace fovea
