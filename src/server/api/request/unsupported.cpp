#include "server/api/request/unsupported.h"

#include <algorithm>
#include <array>

namespace fovea::server {
namespace {

struct Unsupported {
  std::string_view key;
  std::array<std::string_view, 2> neutral;  ///< as JSON
};

constexpr Unsupported kUnsupported[] = {
    {"typical_p", {"1"}},
    {"tfs_z", {"1"}},
    {"top_n_sigma", {"-1", "0"}},
    {"dynatemp_range", {"0"}},
    {"dry_multiplier", {"0"}},
    {"xtc_probability", {"0"}},
    {"mirostat", {"0"}},
    {"adaptive_target", {"-1", "-0.01"}},
    {"min_keep", {"0", "1"}},
    {"n_indent", {"0"}},
    {"t_max_predict_ms", {"-1", "0"}},
    {"post_sampling_probs", {"false"}},
    {"lora", {"[]"}},
    {"functions", {"[]"}},
    {"function_call", {R"("auto")", R"("none")"}},
    {"audio", {}},
    {"echo", {"false"}},
    {"suffix", {R"("")"}},
    {"min_tokens", {"0"}},
    {"stop_token_ids", {"[]"}},
    {"mm_processor_kwargs", {"{}"}},
};

}  // namespace

void refuse_unsupported(const Field& body) {
  for (const auto& [key, neutral] : kUnsupported) {
    const Field field = body[key];
    const auto is_given = [&](std::string_view value) { return !value.empty() && field.equals(value); };
    if (!field || std::ranges::any_of(neutral, is_given)) continue;
    field.refuse(neutral[0].empty() ? "is not supported"
                                    : "is not supported: leave it out, or send " + std::string(neutral[0]));
  }
}

}  // namespace fovea::server
