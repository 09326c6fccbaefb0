#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/router/router.h"

namespace fovea::server {

inline constexpr std::size_t kLongestModelName = 4096;

/// One request before it has a model. A route takes this in place of a Call if it needs no model, or reads
/// the model's name itself.
class RouterCall {
 public:
  RouterCall(Router& models, Exchange& http) : router(models), exchange(http) {}

  /// The JSON object that was sent. It is parsed once, and goes on to the Call's take_body.
  const Field& body();
  /// A parameter of the query; empty if it is absent.
  std::string query(const std::string& name) const;

  /// The `model` of a POST's JSON body, or else of the query. With -m it is empty, and no body is parsed.
  std::string model_name();

  /// Waits for the model, and has `route` answer with it. A failure of `route` is sent to the client, and is
  /// not thrown.
  void answer_with(ModelChoice choice, const std::function<void(Call&)>& route);

  void reply(const Json& body);

  /// Runs a route, and turns any exception into an error reply.
  void answer(const std::function<void()>& route);

  Router& router;
  Exchange& exchange;

 private:
  std::optional<Field> body_;
  bool has_model_ = false;
};

}  // namespace fovea::server
