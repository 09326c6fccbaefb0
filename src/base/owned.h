#pragma once

#include <memory>

namespace fovea {

template <auto kFree>
struct FreeWith {
  void operator()(auto* object) const { kFree(object); }
};

/// An object of a C library, with the function that frees it.
template <typename Object, auto kFree>
using Owned = std::unique_ptr<Object, FreeWith<kFree>>;

}  // namespace fovea
