#pragma once

#include "models/family.h"

namespace fovea::llama {

extern const Family kTextFamily;

}  // namespace fovea::llama
