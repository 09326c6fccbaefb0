#pragma once

#include <memory>
#include <optional>
#include <random>

#include "fuzz/target.h"

namespace fovea::fuzz {

using Random = std::mt19937;

/// Changes inputs at random, with parts of a target's seeds.
class Mutator {
 public:
  explicit Mutator(const Target& target);
  ~Mutator();

  const Strings& seeds() const { return seeds_; }
  const Strings& words() const { return words_; }

  /// Changes one value of the JSON object that the input holds, which stays JSON. Nothing if it holds none.
  std::optional<std::string> change_json(std::string_view input, Random& random) const;

  std::string change_bytes(std::string input, Random& random) const;

 private:
  struct Donors;

  Strings seeds_;
  Strings words_;
  std::unique_ptr<Donors> donors_;
};

}  // namespace fovea::fuzz
