#pragma once

#include <cstddef>
#include <string_view>

// The bound on a render's work. Every loop whose length a template can choose is charged to it, however deep
// inside a filter it is. Outside a render, work is free.

namespace fovea::jinja {

class Value;

/// Counts the work on this thread for as long as it lives.
class RenderBudget {
 public:
  RenderBudget();
  ~RenderBudget();
  RenderBudget(const RenderBudget&) = delete;
  RenderBudget& operator=(const RenderBudget&) = delete;
};

/// Counts one level of recursion for as long as it lives. The caller checks the depth.
class DepthGuard {
 public:
  explicit DepthGuard(int& depth) : depth_(++depth) {}
  ~DepthGuard() { --depth_; }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;

 private:
  int& depth_;
};

// Each fails once the render has done far more work than any real template does.

/// A step is about what a small expression takes.
void spend(std::size_t steps);
/// For characters or values that are looked at one by one.
void spend_on_items(std::size_t count);
/// For text that is copied or compared in one piece.
void spend_on_bytes(std::size_t count);
/// A step, and more for a large value, since whatever takes it may have to go through it.
void spend_on(const Value& value);
/// At worst, all of `needle` is compared at each place in `text`.
void spend_on_search(std::string_view text, std::string_view needle);

}  // namespace fovea::jinja
