#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace fovea::fuzz {

/// Writes the files that a JSON object describes, so that the fuzzer can change them as JSON. A key is one of
/// `files`. A string stands for itself, and any other value for its JSON. A safetensors file is
/// {TENSOR: [TYPE, SIDE...]}, and its tensors hold small numbers.
std::filesystem::path write_described_folder(std::string_view description,
                                             std::initializer_list<std::string_view> files);

/// A header with its length before it, and the tensors' bytes.
std::string safetensors_file(std::string_view header, std::string_view values);

}  // namespace fovea::fuzz
