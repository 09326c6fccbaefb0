#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/falcon_ocr/falcon_ocr.h"
#include "models/family.h"
#include "models/idefics3/idefics3.h"
#include "models/phi3_v/phi3_v.h"
#include "models/phi4mm/phi4mm.h"

namespace fovea {
namespace {

constexpr std::array kFamilies{
    &idefics3::kFamily,
    &phi3_v::kFamily,
    &phi4mm::kFamily,
    &falcon_ocr::kFamily,
};

}  // namespace

const Family& find_family(const ModelFolder& folder) {
  const Config config = folder.config("config.json");
  const auto type = config.get<std::string>("model_type", "");
  std::vector<std::string> supported;
  for (const Family* family : kFamilies) {
    if (std::ranges::count(family->model_types, type) > 0) return *family;
    supported.push_back(fmt::format("{} ({})", fmt::join(family->model_types, ", "), family->name));
  }
  config.reject("model_type", fmt::format("'{}' is not a supported architecture; fovea runs {}", type,
                                          fmt::join(supported, "; ")));
}

}  // namespace fovea
