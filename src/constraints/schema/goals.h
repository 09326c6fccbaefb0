#pragma once

#include <vector>

#include "base/json.h"

namespace fovea::schema {

/// Checks that some finite value satisfies a schema, and otherwise names the part that none can.
class Goals {
 public:
  using Goal = int;

  /// `where` may be null.
  Goal add(const JsonValue* where);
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

  std::vector<const JsonValue*> places_;
  std::vector<Way> ways_;
};

}  // namespace fovea::schema
