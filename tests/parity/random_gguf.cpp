// Writes a GGUF pair with a folder's settings and shapes, for tools/full_size_checkpoint.py. It quantises
// a little noise for each matrix and repeats the blocks, which takes seconds instead of minutes.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "models/gguf/text_keys.h"
#include "models/gguf/writer.h"
#include "quant/block_encoding.h"
#include "tokenizer/gguf/conventions.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea {
namespace {

constexpr int kRunValues = 256;  // whole blocks of every type
constexpr int kRuns = 256;
constexpr int kNoiseValues = kRuns * kRunValues;