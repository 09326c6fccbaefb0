#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "fovea/types/download.h"
#include "fovea/types/fetch.h"
#include "fovea/types/image.h"
#include "fovea/types/model_info.h"
#include "fovea/types/video.h"

namespace fovea {

/// Downloads what a Hub model needs into the Hugging Face cache, and returns its folder.
std::filesystem::path pull(const std::string& model, const DownloadOptions& options = {});

/// The same, with the options that pick GGUF files. Returns a GGUF model's text file.
std::filesystem::path pull(const std::string& model, const ModelOptions& options);

/// Downloads an Adapter::source if it is a Hub name, and returns its folder or its GGUF file.
std::filesystem::path pull_adapter(const std::string& source, const DownloadOptions& options = {});

/// Reads an image from a file or an http(s) URL.
Image load_image(const std::string& file_or_url, const std::stop_token& stop = {});
/// The same for a video. A file is opened and not read.
Video load_video(const std::string& file_or_url, const std::stop_token& stop = {});

/// Downloads an untrusted http(s) URL. By default it connects to public addresses only, and
/// through no proxy.
std::string fetch(const std::string& url, const FetchOptions& options = {});

/// The bytes of a PNG file.
std::string to_png(const RgbImage& image);
std::string to_jpeg(const RgbImage& image);

/// Scales the image down, if needed, until neither side is longer than `side`.
RgbImage fit_within(RgbImage image, int side);

}  // namespace fovea
