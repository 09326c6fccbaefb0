#pragma once

#include <string>
#include <string_view>

namespace fovea::bpe {

/// Rewrites the constructs that the two engines read differently, and refuses those it cannot rewrite.
std::string oniguruma_to_pcre2(std::string_view expression);

}  // namespace fovea::bpe
