#pragma once

#include <vector>

#include "constraints/schema/json.h"

namespace fovea::schema {

/// Finds out whether any finite value fits a schema, and if none does, which part is to blame.
class Goals {
 public:
  using Goal = int;

  /// `where` may be null.
  Goal add(const Json* where);
  /// `goal` is met once all of `needs` are.
  void add_way(Goal goal, std::vector<Goal> needs);

  /// Fails unless `root` is met.
  void require(Goal root) const;

 private:
  struct Way {
    Goal goal;
    std::vector<Goal> needs;
  };

  std::vector<bool> met() const;

  std::vector<const Json*> places_;
  std::vector<Way> ways_;
};

}  // namespace fovea::schema
