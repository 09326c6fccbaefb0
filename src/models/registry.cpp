#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/utf8.h"
#include "checkpoint/fp8_format.h"
#include "checkpoint/weight_files.h"
#include "models/falcon_ocr/falcon_ocr.h"
#include "models/family.h"
#include "models/gemma3/gemma3.h"
#include "models/gemma4/gemma4.h"
#include "models/glm_ocr/glm_ocr.h"
#include "models/idefics3/idefics3.h"
#include "models/lighton_ocr/lighton_ocr.h"
#include "models/llama/llama.h"
#include "models/paddleocr_vl/paddleocr_vl.h"
#include "models/phi3_v/phi3_v.h"
#include "models/phi4mm/phi4mm.h"
#include "models/pixtral/pixtral.h"
#include "models/qwen/qwen.h"

namespace fovea {
namespace {

constexpr std::array kFamilies{
    &idefics3::kFamily,
    &phi3_v::kFamily,
    &phi4mm::kFamily,
    &falcon_ocr::kFamily,
    &gemma3::kFamily,
    &gemma4::kFamily,
    &pixtral::kFamily,
    &qwen::kFamily,
    &qwen::kHybridFamily,
    &lighton_ocr::kFamily,
    &glm_ocr::kFamily,
    &paddleocr_vl::kFamily,
    // Text only.
    &llama::kTextFamily,
    &phi3_v::kTextFamily,
    &gemma3::kTextFamily,
    &pixtral::kTextFamily,
    &qwen::kTextFamily,
};

}  // namespace

std::span<const Family* const> all_families() {
  return kFamilies;
}

std::string template_source(std::string_view source_or_name) {
  for (const std::string_view tag : {"{{", "{%"}) {
    if (source_or_name.find(tag) != std::string_view::npos) return std::string(source_or_name);
  }
  std::set<std::string_view> names;
  for (const Family* family : kFamilies) {
    if (family->builtin_templates == nullptr) continue;
    for (const BuiltinTemplate& builtin : family->builtin_templates()) {
      if (builtin.name == source_or_name) return builtin.source;
      names.insert(builtin.name);
    }
  }
  fail("the chat template {} is neither Jinja source nor one of {}", excerpt(source_or_name),
       fmt::join(names, ", "));
}

const Family& find_family(const ModelFolder& folder) {
  const Config config = folder.config("config.json");
  const auto type = config.get<std::string>("model_type", "");
  read_fp8_format(config);  // for its refusals
  if (folder.has_on_disk(kAdapterFile)) refuse_adapter(folder.path().string());
  std::vector<std::string> supported;
  for (const Family* family : kFamilies) {
    if (family->claims != nullptr && family->claims(config)) return *family;
  }
  for (const Family* family : kFamilies) {
    if (std::ranges::count(family->model_types, type) > 0) return *family;
    supported.push_back(fmt::format("{} ({})", fmt::join(family->model_types, ", "), family->name));
  }
  config.reject("model_type", fmt::format("'{}' is not a supported architecture; fovea runs {}", type,
                                          fmt::join(supported, "; ")));
}

}  // namespace fovea
