#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fovea::cli {

/// "; did you mean WORD?" for the known word that `typed` is most likely a slip for, or else empty. Case and
/// leading dashes do not count.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

/// As in "a, b or c".
std::string as_alternatives(const std::vector<std::string>& words);

/// Throws the UsageError for a flag that takes only these words.
[[noreturn]] void refuse_choice(std::string_view flag, const std::string& typed,
                                const std::vector<std::string>& words);

}  // namespace fovea::cli
