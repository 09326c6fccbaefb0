#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the names of GGUF files say, by llama.cpp's rules. A name may have folders in front.
namespace fovea::gguf_names {

using Names = std::vector<std::string>;

inline constexpr std::string_view kDefaultQuant = "Q4_K_M";

/// The text models among `files`, sorted, with those in a folder `MTP` last; of a split one, its first part.
/// As with projectors, a name that could lead out of a folder is left out.
Names models(const Names& files);
Names projectors(const Names& files);

/// Whether `quant` is a whole word of the name, in either case.
bool has_quant(std::string_view file, std::string_view quant);

/// The words that tell `models` apart, such as Q8_0.
Names quants(const Names& models);

/// With no `quant`: Q4_K_M, else Q8_0, else the first.
std::optional<std::string> best_model(const Names& models, std::string_view quant);

/// Of those in the model's folder or above it, the nearest, and then the closest in bits.
std::optional<std::string> best_projector(const Names& projectors, std::string_view model);

/// All the parts of a split file in order, or else the file alone.
Names parts(const std::string& file);

bool is_plain_path(std::string_view file);

}  // namespace fovea::gguf_names
