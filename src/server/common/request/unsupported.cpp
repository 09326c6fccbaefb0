#include "server/common/request/settings.h"

#include <fmt/core.h>

#include <array>

namespace fovea::server {
namespace {

struct UnsupportedField {
  std::string_view key;
  std::array<std::string_view, 2> neutral;  ///< as JSON
  std::string_view advice;                  ///< for a field without any
};

constexpr UnsupportedField kUnsupported[] = {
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
    {"functions", {"[]"}},
    {"function_call", {R"("auto")", R"("none")"}},
    {"audio", {}, "answers are text"},
    {"modalities", {R"(["text"])"}},
    {"verbosity", {R"("medium")"}},
    {"moderation", {}, "the server runs one model"},
    {"web_search_options", {}, "the server runs no tools of its own"},
    {"guided_json", {}, "send response_format"},
    {"guided_regex", {}, "send grammar"},
    {"guided_choice", {}, "send grammar"},
    {"guided_grammar", {}, "send grammar"},
    {"structured_outputs", {}, "send response_format or grammar"},
    {"echo", {"false"}},
    {"suffix", {R"("")"}},
    {"min_tokens", {"0"}},
    {"stop_token_ids", {"[]"}},
    {"mm_processor_kwargs", {"{}"}},
};

}  // namespace

void refuse_unless(const Field& field, std::string_view neutral, std::string_view reason) {
  if (field && !field.equals(neutral)) field.refuse(fmt::format("is not supported: {}", reason));
}

void refuse_unsupported(const Field& body) {
  for (const auto& [key, neutral, advice] : kUnsupported) {
    const Field field = body[key];
    if (neutral[0].empty()) {
      refuse_unless(field, "null", advice);
    } else if (neutral[1].empty() || !field.equals(neutral[1])) {
      refuse_unless(field, neutral[0], fmt::format("leave it out, or send {}", neutral[0]));
    }
  }
}

}  // namespace fovea::server
