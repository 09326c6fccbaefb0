#pragma once

#include <string>
#include <vector>

namespace fovea::pdf {

/// The bytes that a PDF may mean by a password that was typed in UTF-8, likeliest first. The last is empty,
/// which opens a file that only restricts what may be done with it.
std::vector<std::string> password_forms(const std::string& typed);

}  // namespace fovea::pdf
