#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "device/ggml/heap.h"

namespace fovea::ggml {

/// What an op's builder is given. Tensors are [columns, rows] in ggml's order; an absent one is null.
struct OpInputs {
  ggml_context* context;
  std::span<ggml_tensor* const> in;
};

/// A lambda that adds an op's nodes to a graph and returns the last. It captures its parameters by value, as
/// ints and floats. Its type and its captures identify the nodes, so a graph can be reused without building
/// it again.
struct OpBuilder {
  template <typename Lambda>
  OpBuilder(Lambda lambda) : build(lambda), key(1 + (sizeof(lambda) + 7) / 8) {  // NOLINT(*-explicit-*)
    static_assert(std::is_trivially_copyable_v<Lambda> && alignof(Lambda) <= alignof(int));
    key[0] = reinterpret_cast<std::uintptr_t>(&typeid(Lambda));
    if constexpr (!std::is_empty_v<Lambda>) std::memcpy(&key[1], &lambda, sizeof(lambda));
  }

  std::function<ggml_tensor*(const OpInputs&)> build;
  std::vector<std::uint64_t> key;
};

/// A stored tensor, an earlier op's result, or nothing.
struct Operand {
  Stored stored;
  int op = -1;
};

struct RecordedOp {
  OpBuilder builder;
  std::vector<Operand> operands;
  Stored output;  ///< null if only later ops use the result
};

/// What a builder may make, beyond four tensors for each operand.
constexpr std::size_t kMostTensorsInAnOp = 32;

}  // namespace fovea::ggml
