#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fovea::bpe {

/// Many short strings in one buffer, which loads far sooner than an allocation for each.
class StringList {
 public:
  void push_back(std::string_view text) {
    bytes_ += text;
    bounds_.push_back(bytes_.size());
  }

  std::size_t size() const { return bounds_.size() - 1; }

  std::string_view operator[](std::size_t index) const {
    return {bytes_.data() + bounds_[index], bounds_[index + 1] - bounds_[index]};
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> bounds_{0};
};

}  // namespace fovea::bpe
